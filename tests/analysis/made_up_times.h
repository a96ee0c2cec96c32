// Windows with every kind of time in them, for tests of what must add up.
#pragma once

#include <random>

#include "analysis/query/filter.h"
#include "profile/schema.h"
#include "tests/profile/sketch.h"

namespace wick::test {

inline WallTime at_ms(int64_t unix_ms) { return WallTime(std::chrono::milliseconds(unix_ms)); }
inline constexpr int64_t kMs = 1'000'000;

// Its columns are samples, cpu and blocked.
inline Sketch window_between(int64_t first_ms, int64_t last_ms, uint32_t frequency = 99) {
  using namespace std::chrono_literals;
  Sketch sketch({"samples", "cpu", "blocked"});
  Profile& profile = sketch.profile();
  profile.default_column = "cpu";
  profile.start = at_ms(first_ms);
  profile.duration = at_ms(last_ms) - profile.start;
  profile.metadata.rates = {{profile.start, frequency, 1ms, 50ms}};
  return sketch;
}

// Three that follow one another from about 1000 s to 1015 s.
inline std::vector<Profile> random_windows(std::mt19937_64& random) {
  const auto within = [&random](int64_t first, int64_t last) {
    return first + static_cast<int64_t>(random() % (last - first));
  };
  std::vector<Profile> windows;
  for (int64_t first = within(1'000'000, 1'001'000); windows.size() < 3;) {
    const int64_t last = first + within(3000, 5000);
    Sketch sketch = window_between(first, last);
    for (int i = 0; i < 20; ++i) {
      const int64_t slot = (i < 2 ? std::array{first, last - 1}[i] : within(first, last)) / 10 * 10;
      sketch.add("run", {1, within(1, 20 * kMs), 0}, fmt::format("tid={} ms={}-{}", i, slot, slot + 10));
      const int64_t second = within(first, last) / 1000;
      sketch.add("old", {within(1, 4), within(1, 40 * kMs), 0}, fmt::format("tid={} time={}", i, second));
      sketch.add("short", {0, 0, within(1, 900 * kMs)},
                 fmt::format("tid={} time={} until={}", i, second, within(second, last / 1000 + 1) + 1));
      const int64_t start = i < 5 ? first - within(0, 50) : within(first, last);
      const int64_t end = within(std::max(start, first), last) + 1;
      sketch.add("stall", {0, 0, (end - start) * kMs},
                 fmt::format("tid={} stall=blocked ms={}-{}", i, start, end));
    }
    windows.push_back(sketch.profile());
    first = last;
  }
  return windows;
}

inline std::vector<Profile> select(std::vector<Profile> profiles, const Query& query) {
  const Filter filter = Filter::compile(query).value();
  std::vector<Profile> selected;
  for (Profile& profile : profiles) {
    if (filter.apply(profile)) selected.push_back(std::move(profile));
  }
  return selected;
}

// By column.
inline std::vector<int64_t> column_sums(const std::vector<Profile>& profiles) {
  std::vector<int64_t> sums(3);
  for (const Profile& profile : profiles) {
    for (size_t i = 0; i < profile.values.size(); ++i) sums[i % 3] += profile.values[i];
  }
  return sums;
}

}  // namespace wick::test
