#include "profile/store/time_steps.h"

#include <algorithm>
#include <map>
#include <utility>

#include "profile/transform/merge.h"
#include "profile/transform/resample.h"

namespace wick {
namespace {

// Each costs a pass over the tables.
constexpr size_t kMaxSteps = 128;

}  // namespace

void clamp_times(Profile& profile, const StoredProfile& file) {
  const SecondSpan whole = SecondSpan::touched_by(file.start, file.duration);
  for (Sample& sample : profile.samples) {
    if (!sample.has_time()) continue;
    const SecondSpan span = whole.clamp(sample.span());
    sample = {sample.stack, sample.labels, span.first, span.last};
  }
}

void widen_times(Profile& profile, std::chrono::seconds step) {
  std::vector<Sample> samples;
  std::vector<int64_t> values;
  samples.reserve(profile.samples.size());
  values.reserve(profile.values.size());
  const auto down = [step](UnixSecond time) { return time - time.time_since_epoch() % step; };
  const auto up = [&](UnixSecond time) { return down(time + step - std::chrono::seconds(1)); };
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (!sample.has_time() || has_level(profile, i)) {
      samples.push_back(sample);
      values.insert(values.end(), profile.values_of(i).begin(), profile.values_of(i).end());
      continue;
    }
    const UnixSecond head_end = std::min(up(sample.time), sample.until);
    const UnixSecond tail = std::max(head_end, down(sample.until));
    for (const SecondSpan part :
         {SecondSpan{sample.time, head_end}, {head_end, tail}, {tail, sample.until}}) {
      if (part.first == part.last) continue;
      // Second 0 would mean no time.
      samples.push_back(
          {sample.stack, sample.labels, std::max(down(part.first), unix_second(1)), up(part.last)});
      for (const int64_t value : profile.values_of(i)) values.push_back(sample.span().share(value, part));
    }
  }
  profile.samples = std::move(samples);
  profile.values = std::move(values);
}

void drop_short_lived_labels(Profile& profile, std::span<const LabelSpec> labels) {
  for (const LabelSpec& spec : labels) {
    if (spec.survives_merging) continue;
    for (std::vector<Label>& set : profile.label_sets)
      std::erase_if(set, [&](const Label& label) { return profile.strings[label.key] == spec; });
  }
}

Profile resample_steps(Profile profile, size_t max_rows, uint64_t seed) {
  std::map<std::pair<UnixSecond, UnixSecond>, std::vector<uint32_t>> by_time;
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
