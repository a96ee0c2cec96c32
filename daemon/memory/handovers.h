// Finds the owner of memory that an allocator has used again. It reads no clock and no process.
//
// Code that takes a buffer and frees it touches each new page of a heap first. A leak beside it gets those
// pages later, without a fault. So while a heap grows, three words just beyond its top are watched now and
// then. Where one stack writes a word, another then writes it once, and after that nobody does, the word was
// handed over. If half are, the growth of those who touch that heap first goes to the last writers.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <list>

#include "daemon/kernel/feed.h"
#include "daemon/stacks/drain.h"

namespace wick {

class Handovers {
 public:
  using Clock = std::chrono::steady_clock;
  using Watch = std::function<bool(std::span<const WatchedWord>)>;

  // Growth waits at most this long for its heap's first words.
  static constexpr std::chrono::seconds kLongestHold{12};

  explicit Handovers(Watch watch) : watch_(std::move(watch)) {}

  void note_fault(const wick_fault_record& fault, std::shared_ptr<const Stack> stack, Clock::time_point now);
  void note_write(const wick_write_record& write, Count count);
  void note_exit(uint32_t pid);

  // Call it at each drain. It returns all the growth that it is given, now or later.
  std::vector<Count> pass_on(std::vector<Count> growth, Clock::time_point now);

  // Likewise, but it holds nothing back, and forgets all.
  std::vector<Count> finish(std::vector<Count> growth);

 private:
  using Stacks = std::deque<std::shared_ptr<const Stack>>;

  struct Word {
    uint64_t address = 0;
    absl::flat_hash_map<uint64_t, int> writes;  // By stack id.
    std::optional<Count> writer;                // The last.
    Clock::time_point written;
    Clock::duration longest_gap{};
    int hits = 0;

    [[nodiscard]] bool is_settled(Clock::time_point now) const;
    [[nodiscard]] bool was_handed_over() const;
  };

  struct Outcome {
    Count writer;
    bool was_handed_over = false;
  };

  // Addresses at which one thread's faults move upwards.
  struct Heap {
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint64_t top = 0;
    uint64_t top_at_step = 0;
    int rises = 0;    // Steps in which the top has moved.
    double rate = 0;  // In bytes a second.
    Clock::time_point last_rise;
    Stacks touchers;  // The latest.
    Stacks judged;    // Those that the outcomes speak of.
    std::deque<Outcome> outcomes;
    int rounds = 0;
    Clock::time_point next_round;
    bool has_ended = false;

    [[nodiscard]] size_t handovers() const;
    [[nodiscard]] bool is_reused() const;
  };

  struct Held {
    Count count;
    Clock::time_point since;
  };

  void step(Clock::time_point now);
  void begin_round(Clock::time_point now);
  void end_round(Clock::time_point now);
  // Returns false if it has to wait.
  bool credit(const Held& held, Clock::time_point now, std::vector<Count>& growth) const;

  Watch watch_;
  absl::flat_hash_map<uint32_t, std::list<Heap>> heaps_;  // By pid.
  Heap* watched_ = nullptr;
  std::vector<Word> words_;
  Clock::time_point round_began_;
  Clock::time_point next_round_;
  Clock::duration slowed_{};  // In this round.
  Clock::time_point unpaid_until_;
  Clock::time_point last_step_;
  std::vector<Held> held_;
};

}  // namespace wick
