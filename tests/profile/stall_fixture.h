// Made-up windows with stalls, and what resampling and merging must keep of them.
#pragma once

#include <gmock/gmock.h>

#include <random>

#include "profile/names.h"
#include "profile/schema.h"
#include "profile/stalls.h"
#include "tests/profile/sketch.h"

namespace wick::test {

inline constexpr int64_t kMs = 1'000'000;

inline Sketch window_sketch(int64_t start) {
  return Sketch({"cpu", "samples", "blocked", "runqueue"}, start);
}

// `from` is in Unix milliseconds.
inline void add_stall(Sketch& sketch, const std::string& stack, int64_t from, int64_t ms,
                      const std::string& labels) {
  sketch.add(stack, {0, 0, ms * kMs, 0}, fmt::format("{} stall=blocked ms={}-{}", labels, from, from + ms));
}

inline void add_slot(Sketch& sketch, const std::string& stack, int64_t from, const std::string& labels) {
  sketch.add(stack, {10 * kMs, 1, 0, 0}, fmt::format("{} ms={}-{}", labels, from, from + 10));
}

// Processes of very different sizes, with every kind of row. A process's stalls differ in length.
inline Profile random_processes(int64_t start, int processes, std::mt19937& random) {
  Sketch sketch = window_sketch(start);
  const auto below = [&random](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  for (int pid = 1; pid <= processes; ++pid) {
    const int64_t threads = 1 + below(pid % 3 == 0 ? 40 : 3);
    for (int64_t row = 0, rows = 1 + below(pid % 2 == 0 ? 500 : 20); row < rows; ++row) {
      const std::string labels =
          fmt::format("comm=p{} pid={} tid={}", pid % 4, pid, 100 * pid + below(threads));
      const std::string stack = fmt::format("main;f{}", below(30));
      const int64_t from = start * 1000 + 10 * below(5900);
      const int64_t kind = below(5);
      if (kind < 2) add_slot(sketch, stack, from, labels);
      if (kind == 2)
        sketch.add(stack, {0, 0, 0, 1 + below(kMs)}, fmt::format("{} time={}", labels, from / 1000));
      if (kind == 3)
        add_stall(sketch, stack, from, 50 + row, fmt::format("{} waker_tid={}", labels, 1 + row));
      if (kind == 4) add_stall(sketch, "main;idle", from, 600 + below(400), labels + " parked=yes");
    }
  }
  return sketch.profile();
}

// Empty if the row lacks it.
inline std::string label_of(const Profile& profile, size_t row, std::string_view key) {
  const Label* const label = find_label(profile, profile.samples[row].labels, key);
  return label != nullptr ? label_value(profile, *label) : "";
}

// A value a column, for each value of a label.
using TotalsByLabel = std::map<std::string, std::vector<int64_t>>;

inline TotalsByLabel totals_by(const Profile& profile, std::string_view key, TotalsByLabel totals = {}) {
  for (size_t row = 0; row < profile.samples.size(); ++row) {
    auto& sums = totals.try_emplace(label_of(profile, row, key), profile.columns.size()).first->second;
    std::ranges::transform(sums, profile.values_of(row), sums.begin(), std::plus());
  }
  return totals;
}

// As describe() has them, those lines that contain `text`.
inline std::multiset<std::string> rows_with(const Profile& profile, const std::string& text) {
  std::multiset<std::string> rows = describe(profile);
  std::erase_if(rows, [&](const std::string& row) { return row.find(text) == std::string::npos; });
  return rows;
}

// The longest stall of each process that is not parked.
inline std::map<std::string, std::chrono::microseconds> longest_stalls(const Profile& profile) {
  std::map<std::string, std::chrono::microseconds> longest;
  for (size_t row = 0; row < profile.samples.size(); ++row) {
    if (label_of(profile, row, kLabels.stall).empty() || label_of(profile, row, kLabels.parked) == "yes")
      continue;
    auto& own = longest[label_of(profile, row, kLabels.pid)];
    own = std::max(own, profile.samples[row].length);
  }
  return longest;
}

inline size_t count_real_stalls(const Profile& profile) {
  return rows_with(profile, " stall=").size() -
         std::ranges::count_if(rows_with(profile, " stall="),
                               testing::Matches(testing::HasSubstr("parked=yes")));
}

// Whatever has a fine time or a label of an event is one of the `originals`, with its stack and values.
inline void expect_no_made_up_event(const Profile& profile, const std::multiset<std::string>& originals) {
  for (const char* const mark : {" ms=", " stall=", " waker_tid=", " began_us=", " ongoing="}) {
    for (const std::string& row : rows_with(profile, mark)) EXPECT_TRUE(originals.contains(row)) << row;
  }
}

}  // namespace wick::test
