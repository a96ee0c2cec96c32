// What every thread of a host did during a few short stretches of time: the evidence for a chain.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <span>

#include "analysis/reports/stalls.h"

namespace wick {

// A stall, a CPU sample, or the short waits of one second.
struct Activity {
  TimeSpan span;
  std::chrono::nanoseconds amount{};
  StallKind kind = StallKind::kRunning;
  bool is_stall = false;
  bool is_parked = false;
  StallEnd end = StallEnd::kSeen;
  Pause pause = Pause::kNone;
  std::string host;  // Empty if only one was read.
  int64_t pid = 0;
  int64_t tid = 0;
  std::shared_ptr<const StallContext> context;
  std::shared_ptr<const StallStack> stack;

  static Activity of(const Stall& stall);

  [[nodiscard]] std::chrono::nanoseconds time_in(TimeSpan part) const;
  [[nodiscard]] bool is_on(std::string_view other_host) const {
    return host.empty() || other_host.empty() || host == other_host;
  }
  [[nodiscard]] bool is_cpu() const { return kind == StallKind::kRunning && !is_stall; }
};

// Of activities that are alike: the largest, and the time of all.
struct Share {
  const Activity* largest = nullptr;
  std::chrono::nanoseconds time{};
};

class Activities {
 public:
  using Wanted = std::function<bool(const Activity&)>;

  // Of a long stall, only so much before its end is looked into.
  static constexpr std::chrono::seconds kLongestSpan{30};

  // The input's range does not count. Nor, as a rule, do its filters: a cause can be anywhere.
  static Result<Activities> read(Input input, std::vector<TimeSpan> spans);

  void add(Activity activity);

  [[nodiscard]] std::vector<const Activity*> all(TimeSpan span, const Wanted& is_wanted) const;
  [[nodiscard]] std::vector<const Activity*> of_thread(std::string_view host, int64_t tid,
                                                       TimeSpan span) const;

  static constexpr std::string_view kCutNote = "of too many stalls, the shortest were not followed";
  bool is_cut = false;
  // They must outlive the stacks.
  std::vector<std::shared_ptr<const NameTable>> names;

 private:
  absl::flat_hash_map<int64_t, std::vector<Activity>> threads_;
};

// The function, and in it the stack, with the most time in `span`. Each process and kind of wait counts
// apart.
Share heaviest(std::span<const Activity* const> activities, TimeSpan span);

std::chrono::nanoseconds total_time(std::span<const Activity* const> activities, TimeSpan span);

// The stretch to read for a stall. For one that may go on it reaches further, where its end may be.
TimeSpan evidence_span(TimeSpan stall, bool has_ended);

}  // namespace wick
