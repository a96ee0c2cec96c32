// What one drain of the kernel's counts yields: all that the window needs, with no ids left to look up.
#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bpf/shared.h"

namespace wick {

class Code;
class MappedFile;
struct Cgroup;

// Changes only while `end` is WICK_END_NOT_YET, and no drain is passed on before then.
struct Stack {
  std::vector<uint64_t> frames;  // The leaf first.
  std::vector<std::shared_ptr<const MappedFile>> files;
  wick_end end = WICK_END_NOT_YET;
  uint64_t hash = 0;                               // Equal for equal stacks, however they came.
  std::vector<std::shared_ptr<const Code>> codes;  // By id.
  std::string lacks;                               // The value of the label `jit_lacks`.

  void finish(wick_end reason);
};

constexpr uint32_t file_id_of(uint64_t user_frame) {
  return (user_frame & WICK_FRAME_IN_FILE) != 0 ? user_frame >> 32 & WICK_FILE_ID_MASK : WICK_NO_FILE;
}

constexpr bool is_wait(const wick_count_key& key) {
  return key.kind != WICK_KIND_CPU && key.kind < WICK_KIND_EVENT;
}

// What a wait was on: a file or a peer.
struct WaitSubject {
  std::string file;
  std::string peer;
  bool peer_is_server = false;  // The waiting process made the connection.
};

struct Count {
  wick_count_key key;
  wick_count value;
  std::shared_ptr<const Stack> kernel;  // Null where the thread has none.
  std::shared_ptr<const Stack> user;
  std::shared_ptr<const MappedFile> program;
  std::shared_ptr<const Stack> waker;  // Its kernel stack.
  std::shared_ptr<const Cgroup> cgroup;
  std::shared_ptr<const MappedFile> lock_file;  // Whose variable the lock may be.
  std::optional<uint32_t> rank;
  wick_stall stall{};
  std::shared_ptr<const WaitSubject> subject;
  std::string_view untraced;  // For memory whose owner is unknown, the frame that replaces the stack.
  std::shared_ptr<const std::string> thread;  // Its whole name, if its runtime has told it.
  uint32_t holder = 0;  // The thread that had the mutex when an open wait for it was first seen.

  // The value of the `unwind` label: why a stack is not whole, or else empty.
  [[nodiscard]] std::string_view why_broken() const;
};

inline wick_process_facts facts_of(const Count& count) {
  return std::bit_cast<wick_process_facts>(count.value.counters);
}

using Losses = std::map<std::string, uint64_t>;

inline constexpr const char* kThinnedStalls = "thinned_stalls";
inline constexpr const char* kThinnedIdleWaits = "thinned_idle_waits";

// Open files and the like, which close as their last reference goes.
using Released = std::vector<std::shared_ptr<const void>>;

struct Drain {
  std::chrono::steady_clock::time_point time;
  std::vector<Count> counts;
  // If a snapshot was taken: the stalls that had not ended just before `counts` were taken, with their time
  // that no window has yet. They are for queries and the journal. Their time comes again in later counts.
  std::optional<std::vector<Count>> open;
  std::optional<std::vector<Count>> sizes;  // If they were read: of all processes and their cgroups.
  bool has_credited = false;                // The open waits are among its counts.
  Losses lost;                              // Since the drain before.
  uint32_t traces = 0;                      // Of wick_trace_flag.
  // What only this drain and earlier ones still need. The window empties it once it has named them.
  mutable Released released;
};

}  // namespace wick
