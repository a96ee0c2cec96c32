#include "profile/store/time_steps.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "profile/levels.h"
#include "profile/transform/merge.h"
#include "profile/transform/resample.h"

namespace wick {
namespace {

// Each costs a pass over the tables.
constexpr size_t kMaxSteps = 128;

int64_t floor_seconds(WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

// The whole seconds that a file touches: at least one.
std::pair<int64_t, int64_t> seconds_of(const StoredProfile& profile) {
  const int64_t first = floor_seconds(profile.start);
  return {first, std::max(first, floor_seconds(profile.end() - std::chrono::nanoseconds(1))) + 1};
}

}  // namespace

void clamp_times(Profile& profile, const StoredProfile& file) {
  const auto [first, last] = seconds_of(file);
  for (Sample& sample : profile.samples) {
    if (sample.time == 0) continue;
    sample.time = std::clamp(sample.time, first, last - 1);
    sample.until = std::clamp(sample.until, sample.time + 1, last);
  }
}

void widen_times(Profile& profile, int64_t step) {
  std::vector<Sample> samples;
  std::vector<int64_t> values;
  samples.reserve(profile.samples.size());
  values.reserve(profile.values.size());
  const auto down = [step](int64_t time) { return time / step * step; };
  const auto up = [&](int64_t time) { return down(time + step - 1); };
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (sample.time == 0 || has_level(profile, i)) {
      samples.push_back(sample);
      values.insert(values.end(), profile.values_of(i).begin(), profile.values_of(i).end());
      continue;
    }
    const int64_t head_end = std::min(up(sample.time), sample.until);
    const std::array cuts{sample.time, head_end, std::max(head_end, down(sample.until)), sample.until};
    for (size_t cut = 0; cut + 1 < cuts.size(); ++cut) {
      if (cuts[cut] == cuts[cut + 1]) continue;
      // A time of 0 would mean none.
      samples.push_back(
          {sample.stack, sample.labels, std::max<int64_t>(down(cuts[cut]), 1), up(cuts[cut + 1])});
      for (const int64_t value : profile.values_of(i)) {
        const auto up_to = [&](int64_t time) {
          return static_cast<int64_t>(__int128_t{value} * (time - sample.time) /
                                      (sample.until - sample.time));
        };
        values.push_back(up_to(cuts[cut + 1]) - up_to(cuts[cut]));
      }
    }
  }
  profile.samples = std::move(samples);
  profile.values = std::move(values);
}

Profile resample_steps(Profile profile, size_t max_rows, uint64_t seed) {
  std::map<std::pair<int64_t, int64_t>, std::vector<uint32_t>> by_time;
  for (uint32_t i = 0; i < profile.samples.size(); ++i) {
    by_time[{profile.samples[i].time, profile.samples[i].until}].push_back(i);
  }
  if (by_time.size() <= 1 || by_time.size() > kMaxSteps) return resample(profile, max_rows, seed);

  // Steps share the rows equally, and the small ones leave what they do not need to the others.
  std::vector<std::vector<uint32_t>> steps;
  steps.reserve(by_time.size());
  for (auto& [time, rows] : by_time) steps.push_back(std::move(rows));
  std::ranges::stable_sort(steps, {}, [](const auto& rows) { return rows.size(); });

  const Profile whole{.columns = profile.columns,
                      .samples = std::exchange(profile.samples, {}),
                      .values = std::exchange(profile.values, {})};
  ProfileMerger result;
  for (size_t step = 0; step < steps.size(); ++step) {
    profile.samples.clear();
    profile.values.clear();
    for (const uint32_t row : steps[step]) {
      profile.samples.push_back(whole.samples[row]);
      profile.values.insert(profile.values.end(), whole.values_of(row).begin(), whole.values_of(row).end());
    }
    // With tables of its own, because resampling sorts every stack in them.
    ProfileMerger alone;
    alone.add(profile);
    Profile smaller = std::move(alone).finish();
    const size_t room = max_rows / (steps.size() - step);
    if (smaller.samples.size() > room) smaller = resample(smaller, room, seed * kMaxSteps + step);
    max_rows -= std::min(max_rows, smaller.samples.size());
    result.add(smaller);
    profile.metadata = {};
  }
  return std::move(result).finish();
}

}  // namespace wick
