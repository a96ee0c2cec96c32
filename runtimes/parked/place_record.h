// What is known of the waits at one place in one process, and the rules that judge it.
#pragma once

#include <absl/container/inlined_vector.h>

#include <chrono>
#include <cstdint>
#include <memory>

#include "runtimes/parked/wait_places.h"

namespace wick {

struct PlaceRecord {
  std::shared_ptr<const WaitPlace> place;
  uint64_t process = 0;
  bool has_name = false;  // Of its threads.
  uint64_t siblings = 0;  // Equal for the threads of a process that have one name and first function.
  absl::InlinedVector<uint64_t, 4> rivals;  // The likeliest other places at which its threads have waited.

  // A wait is a stall, or a sum of shorter ones. A long one counts as a few seconds, so a hang teaches
  // little.
  uint32_t waits = 0;
  std::chrono::nanoseconds time{};
  WallTime first_end = WallTime::max();
  WallTime last_start;
  WallTime last_seen;
  bool is_revisited = false;  // By a thread that had waited here before.
  bool has_main_thread = false;
  bool has_unknown_threads = false;
  bool has_client = false;  // It has waited on a connection that its process accepted.

  // Its recent rows, and those that name a connection that its process made.
  uint32_t rows = 0;
  uint32_t server_rows = 0;

  // Of the stalls that have ended: their number, and a majority vote on their length.
  uint32_t stalls = 0;
  uint32_t votes = 0;
  std::chrono::nanoseconds usual_length{};

  // An event loop that asks a server now and then still waits for work here.
  [[nodiscard]] bool is_for_servers() const { return server_rows != 0 && 2 * server_rows >= rows; }

  void add_row(bool names_server);
  void add_wait(TimeSpan stretch, std::chrono::nanoseconds amount);
  void add_length(std::chrono::nanoseconds length);
};

// What the other records of its process say.
struct Surroundings {
  bool accepts = false;     // The process waits for connections.
  bool is_thinned = false;  // Some waits at this place came without their thread.
};

// Whether a thread that waits nowhere else waits for work here.
bool may_be_home(const PlaceRecord& record, const Surroundings& surroundings);

// Whether the thread waited here once, in a caller of the loop at `rival`, before it entered that loop.
bool is_before_loop(const PlaceRecord& record, const PlaceRecord& rival);

// Whether a thread that waits at both places waits for work at `rival`, and so is held up at `record`.
bool is_held_up(const PlaceRecord& record, const PlaceRecord& rival);

// The same for a place where the siblings of a thread wait, though it has not been seen there itself.
bool is_held_up_unlike_siblings(const PlaceRecord& record, const PlaceRecord& rival);

// An order in which the places that may beat most others come first.
bool is_likelier_home(const PlaceRecord& left, const PlaceRecord& right);

}  // namespace wick
