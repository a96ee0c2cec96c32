#include "profile/store/time_steps.h"

#include <algorithm>
#include <utility>

#include "profile/processes.h"
#include "profile/stalls.h"
#include "profile/store/wait_subjects.h"

namespace wick {
namespace {

// By row.
std::vector<bool> find_stalls(const Profile& profile) {
  std::vector<std::optional<bool>> by_labels(profile.label_sets.size());
  std::vector<bool> stalls(profile.samples.size());
  for (size_t i = 0; i < stalls.size(); ++i) {
    const Sample& row = profile.samples[i];
    if (!row.has_fine_time()) continue;
    std::optional<bool>& known = by_labels[row.labels];
    if (!known) known = stall_labels(profile, row.labels).has_value();
    stalls[i] = *known;
  }
  return stalls;
}

}  // namespace

void clamp_times(Profile& profile, const StoredProfile& file) {
  const SecondSpan whole = SecondSpan::touched_by(file.start, file.duration);
  const std::vector<bool> is_stall = find_stalls(profile);
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    Sample& sample = profile.samples[i];
    if (!sample.has_time() || is_stall[i]) continue;
    if (sample.has_fine_time()) {
      const TimeSpan own = sample.stretch();
      const TimeSpan part{std::max<WallTime>(own.first, whole.first),
                          std::min<WallTime>(own.last, whole.last)};
      if (part.first < part.last) {
        sample.set_stretch(part);
        continue;
      }
    }
    const SecondSpan span = whole.clamp(sample.span());
    sample = {sample.stack, sample.labels, span.first, span.last};
  }
}

void widen_times(Profile& profile, std::chrono::seconds step) {
  std::vector<Sample> samples;
  std::vector<int64_t> values;
  samples.reserve(profile.samples.size());
  values.reserve(profile.values.size());
  const auto down = [step](WallTime time) { return second_of(time - time.time_since_epoch() % step); };
  const auto up = [&](WallTime time) { return down(time) == time ? down(time) : down(time) + step; };
  const std::vector<bool> is_stall = find_stalls(profile);
  const ProcessRows processes(profile);
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (!sample.has_time() || is_stall[i] || has_snapshot(profile, i) || processes.gauge(i) ||
        processes.is_single_exit(i)) {
      samples.push_back(sample);
      values.insert(values.end(), profile.values_of(i).begin(), profile.values_of(i).end());
      continue;
    }
    const TimeSpan own = sample.stretch();
    const WallTime head_end = up(own.first) > second_of(own.last) ? own.last : WallTime(up(own.first));
    const WallTime tail = std::max<WallTime>(head_end, down(own.last));
    for (const TimeSpan part : {TimeSpan{own.first, head_end}, {head_end, tail}, {tail, own.last}}) {
      if (part.first == part.last) continue;
      // Second 0 would mean no time.
      samples.push_back(
          {sample.stack, sample.labels, std::max(down(part.first), unix_second(1)), up(part.last)});
      for (const int64_t value : profile.values_of(i)) values.push_back(own.share(value, part));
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

void coarsen_sums(Profile& profile, const StoredProfile& file, std::chrono::seconds step) {
  clamp_times(profile, file);
  widen_times(profile, step);
  drop_short_lived_labels(profile);
  limit_wait_subjects(profile);
}

}  // namespace wick
