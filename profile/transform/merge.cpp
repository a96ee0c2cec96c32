#include "profile/transform/merge.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "profile/history.h"
#include "profile/saturate.h"
#include "profile/transform/copier.h"

namespace wick {
namespace {

std::string join(std::set<std::string> names) {
  names.erase("");
  return absl::StrJoin(names, ", ");
}

}  // namespace

void ProfileMerger::add(const Profile& profile) {
  add_header(profile);
  std::vector<size_t> columns;
  columns.reserve(profile.columns.size());
  for (const Column& column : profile.columns) columns.push_back(builder_.column(column));

  Copier copier(profile, builder_);
  // All mappings, in order, since pprof takes the first for the main program.
  for (MappingId id = 0; id < profile.mappings.size(); ++id) copier.mapping(id);
  std::vector<int64_t> row(builder_.profile().columns.size());
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const std::span<const int64_t> values = profile.values_of(i);
    for (size_t column = 0; column < columns.size(); ++column) row[columns[column]] = values[column];
    builder_.add(copier.sample(profile.samples[i]), row);
  }
}

void ProfileMerger::add_header(const Profile& profile) {
  Profile& sum = builder_.profile();
  if (sum.columns.empty()) {
    sum.default_column = default_column_of(profile);
    sum.period_type = profile.period_type;
    sum.period = profile.period;
  }

  // A profile without a start has no place in time. Its duration counts only among others like it.
  if (profile.start == WallTime()) {
    if (sum.start == WallTime()) {
      sum.duration = std::chrono::nanoseconds(saturating_add(sum.duration.count(), profile.duration.count()));
    }
  } else if (sum.start == WallTime()) {
    sum.start = profile.start;
    sum.duration = profile.duration;
  } else {
    const WallTime end = std::max(sum.start + sum.duration, profile.start + profile.duration);
    sum.start = std::min(sum.start, profile.start);
    sum.duration = end - sum.start;
  }

  const Metadata& metadata = profile.metadata;
  // With any other profile among them, runs of a command are a stretch of time.
  std::optional<uint32_t>& runs = sum.metadata.runs;
  if (hosts_.empty()) {
    runs = metadata.runs;
  } else if (runs || metadata.runs) {
    runs = runs > 0U && metadata.runs > 0U ? *runs + *metadata.runs : 0;
  }
  hosts_.insert(metadata.host);
  kernels_.insert(metadata.kernel);
  cpu_models_.insert(metadata.cpu_model);
  sum.metadata.rates.insert(sum.metadata.rates.end(), metadata.rates.begin(), metadata.rates.end());
  sum.metadata.episodes.insert(sum.metadata.episodes.end(), metadata.episodes.begin(),
                               metadata.episodes.end());
  // Other tools' profiles are not meant to follow one another.
  if (!metadata.rates.empty()) spans_.push_back({.start = profile.start, .length = profile.duration});
  for (const auto& [cause, count] : metadata.lost) sum.metadata.lost[cause] += count;
}

Profile ProfileMerger::finish() && {
  Metadata& metadata = builder_.profile().metadata;
  metadata.host = join(std::move(hosts_));
  metadata.kernel = join(std::move(kernels_));
  metadata.cpu_model = join(std::move(cpu_models_));

  // Each window opens with the rate in force, which is no change once the windows are joined.
  std::ranges::sort(metadata.rates, {}, [](const RateChange& r) { return std::pair(r.time, r.frequency); });
  const auto repeats = std::ranges::unique(
      metadata.rates, {}, [](const RateChange& r) { return std::tuple(r.frequency, r.threshold, r.stall); });
  metadata.rates.erase(repeats.begin(), repeats.end());
  std::ranges::move(gaps_between(std::move(spans_)), std::back_inserter(metadata.episodes));
  join_episodes(metadata.episodes);
  return std::move(builder_.profile());
}

}  // namespace wick
