// A window that is given counts directly. Times are milliseconds, and it begins at 1,000,000.
#pragma once

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "daemon/window/window.h"
#include "tests/daemon/made_up/made_up_feed.h"
#include "tests/daemon/made_up/stepped_loop.h"
#include "tests/profile/sketch.h"

namespace wick::test {

inline constexpr int64_t kMillisecond = 1'000'000;

// A kernel stack, the leaf first.
inline std::shared_ptr<const Stack> stack_of(const std::vector<std::string>& functions) {
  const auto stack = std::make_shared<Stack>();
  stack->frames = kernel_frames(functions);
  stack->finish(WICK_END_ROOT);
  return stack;
}

inline Count count_of(wick_kind kind, uint32_t tid, int64_t ms, const std::vector<std::string>& functions) {
  Count count{};
  count.key.kind = kind;
  count.key.pid = 7;
  count.key.tid = tid;
  count.key.second = ms / 1000;
  if (!functions.empty()) count.kernel = stack_of(functions);
  return count;
}

// One for each 10 ms from `from` up to `end`, within one second.
inline Count cpu_samples(uint32_t tid, int64_t from, int64_t end, const std::vector<std::string>& functions) {
  Count count = count_of(WICK_KIND_CPU, tid, from, functions);
  for (int64_t ms = from; ms < end; ms += 10) {
    ++count.value.slots[ms % 1000 / 10];
    ++count.value.samples;
    count.value.amount += 10 * kMillisecond;
  }
  return count;
}

inline Count stall(wick_kind kind, uint32_t tid, int64_t from, int64_t end, uint16_t flags = 0) {
  Count count = count_of(kind, tid, from, {});
  if (kind != WICK_KIND_OVERRUN) count.kernel = stack_of({"f1"});
  count.key.flags = flags;
  count.stall.began = count.stall.from = from * kMillisecond;
  count.stall.end = end * kMillisecond;
  count.stall.place = 42;
  count.value.amount = count.stall.end - count.stall.from;
  return count;
}

inline Count open_stall(uint32_t tid, int64_t from, int64_t end) {
  return stall(WICK_KIND_BLOCKED, tid, from, end, WICK_ONGOING);
}

// What a stall that began at `began` has beyond an earlier count.
inline Count later_part(Count count, int64_t began) {
  count.stall.began = began * kMillisecond;
  return count;
}

inline Count crowd(uint64_t threads, int64_t from, int64_t end) {
  Count count = stall(WICK_KIND_BLOCKED, 0, from, end, WICK_ONGOING | WICK_THINNED);
  count.stall.began = 0;
  count.value.amount *= threads;
  return count;
}

// Stalls in the place of the others here, which have ended.
inline Count thinned(uint32_t tid, int64_t from, int64_t end, uint64_t threads = 1) {
  Count count = count_of(WICK_KIND_BLOCKED, tid, from, {"f1"});
  count.key.flags = WICK_THINNED;
  count.key.user_stack = 42;
  count.key.until = (end + 999) / 1000;
  count.value.amount = threads * (end - from) * kMillisecond;
  return count;
}

// A line a row, as in "f1;f2 blocked=150 ms=1000020-1000170 tid=8". Time is in milliseconds.
inline std::multiset<std::string> lines_of(const Profile& profile) {
  std::multiset<std::string> lines;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    std::vector<std::string> parts;
    for (const LocationId location : profile.stacks[profile.samples[i].stack])
      parts.insert(parts.begin(),
                   profile.strings[profile.functions[profile.locations[location].lines.at(0).function].name]);
    std::string line = absl::StrJoin(parts, ";");
    for (size_t column = 0; column < profile.columns.size(); ++column) {
      const double unit = profile.columns[column].unit == "count" ? 1 : kMillisecond;
      if (const auto value = static_cast<double>(profile.values_of(i)[column]); value != 0)
        line += fmt::format(" {}={}", profile.columns[column].name, value / unit);
    }
    line += describe_labels(profile, profile.samples[i]);
    lines.insert(absl::StrReplaceAll(
        line, {{" pid=7", ""}, {" wait=other", ""}, {" parked=yes", ""}, {" parked=no", ""}}));
  }
  return lines;
}

class CountedWindow : public testing::Test {
 protected:
  static constexpr int64_t kStart = 1'000'000;

  [[nodiscard]] std::unique_ptr<Window> new_window() {
    using namespace std::chrono_literals;
    auto window =
        std::make_unique<Window>(worker_, at(kStart / 1000), std::chrono::steady_clock::time_point());
    window->change(WindowSettings{.has_lines = false, .has_waits = true});
    window->change(Sampling{.frequency = 100, .threshold = 1ms, .stall = 50ms});
    return window;
  }

  static Drain drain_at(int64_t ms, std::vector<Count> counts, std::optional<std::vector<Count>> open = {}) {
    return {std::chrono::steady_clock::time_point(std::chrono::milliseconds(ms - kStart)), std::move(counts),
            std::move(open)};
  }

  SteppedLoop time_;
  MadeUpFeed feed_{time_.loop()};
  Worker worker_{{.kernel_symbols = feed_.kernel_symbols()}};
  std::unique_ptr<Window> window_ = new_window();
};

}  // namespace wick::test
