// Decides which stacks a process's anonymous memory grew under. It reads no clock and no process.
//
// The amount is the kernel's: how far the process's size has risen at its low points, so memory that comes
// and goes between two of them is not in it. Sampled page faults only divide that amount. A sample counts
// while its page is resident and no later fault has taken its address.
//
// A stack must keep its memory for kHold, unless it has kept all that it took before. It gets credit only
// above its own earlier peak, so a buffer that is filled and dropped again and again counts once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "daemon/stacks/drain.h"

namespace wick {

// The frame of growth that no sampled fault accounts for, such as that of MAP_POPULATE or mlock().
inline constexpr std::string_view kNoFaultSeen = "[no page fault sampled]";

struct PageCheck {
  uint64_t address = 0;
  uint64_t bytes = 0;
  uint64_t serial = 0;
  bool is_resident = false;  // For the caller to fill in.
};

struct ProcessCheck {
  uint32_t pid = 0;
  uint32_t tid = 0;  // A thread that has its memory.
  std::vector<PageCheck> pages;
  bool was_read = false;
  bool is_apart = false;  // It must not wait for another.
};

class GrowthLedger {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kHold{3};

  // `count` describes the thread and its stack, if the fault has a weight.
  void note_fault(const wick_fault_record& fault, std::optional<Count> count, Clock::time_point now);
  // All processes that there are.
  void note_sizes(std::span<const Count> sizes, Clock::time_point now);
  // Adds the growth that had not been settled yet.
  void note_exit(const Count& exit, std::vector<Count>& growth);

  // Call it about once a second. Until a process has been settled, it is asked for only once more.
  std::vector<ProcessCheck> due(Clock::time_point now);
  void settle(const ProcessCheck& check, Clock::time_point now, std::vector<Count>& growth);

  void clear();

 private:
  struct Page {
    uint64_t bytes = 0;
    int64_t weight = 0;
    uint64_t serial = 0;
    Clock::time_point taken;
    Clock::time_point next_check;
    std::unique_ptr<Count> count;  // Until it joins its site.
    uint64_t site = 0;
  };

  // The samples of one stack. Amounts are sums of their weights.
  struct Site {
    Count latest;
    int64_t live = 0;
    int64_t seen = 0;  // At the last settling.
    int64_t paid = 0;  // Its peak, as far as that has had credit.
    std::optional<Clock::time_point> above_since;
    Clock::time_point last_used;
    bool has_released = false;
  };

  struct Reading {
    int64_t size = 0;
    uint64_t serial = 0;
  };

  struct Process {
    std::optional<Count> identity;  // From the last scan.
    int64_t level = 0;              // The size that is accounted for.
    Reading latest;
    std::optional<Reading> low;       // Since the last call of due(), if the size has fallen since then.
    Reading floor;                    // What is being settled.
    std::array<int64_t, 3> floors{};  // The last few.
    std::map<uint64_t, Page> pages;   // By address.
    absl::flat_hash_map<uint64_t, Site> sites;
    std::optional<uint64_t> last_credited;  // A site.
    std::optional<Clock::time_point> unexplained_since;
    Clock::time_point last_seen;
    int64_t unsampled = 0;  // The bytes that have faulted without a stack since the last credit.
    std::optional<Clock::time_point> asked;  // While its check is under way.
    bool was_asked_alone = false;
    int failed_checks = 0;
  };

  Process& read(uint32_t pid, int64_t size, Clock::time_point now);
  void release(Process& process, std::map<uint64_t, Page>::iterator page);
  static void join_site(Process& process, Page& page);
  void make_room(Clock::time_point now);
  static void divide(Process& process, std::optional<Clock::time_point> now, std::vector<Count>& growth);
  static void credit_the_rest(Process& process, Clock::time_point now, std::vector<Count>& growth);

  absl::flat_hash_map<uint32_t, Process> processes_;
  uint64_t serial_ = 0;
  size_t pages_ = 0;
};

}  // namespace wick
