#include "analysis/query/selector.h"

#include "analysis/query/whole_run.h"
#include "profile/schema.h"

namespace wick {

Result<Selector> Selector::compile(const Query& query) {
  Filter processes = WICK_TRY(Filter::compile({.range = query.range, .labels = query.labels}));
  return Selector(std::move(processes), WICK_TRY(Filter::compile(query)), !query.labels.empty());
}

Selected Selector::begin(Profile profile, bool is_stored, bool counts_parked) const {
  const bool is_unmarked = may_be_run(profile.metadata);
  Selected selected{.is_window = is_stored && is_unmarked, .runs = profile.metadata.runs};
  if (is_unmarked) selected.runs = is_stored ? 0 : guess_runs(profile);

  const std::chrono::nanoseconds duration = profile.duration;
  const bool had_samples = !profile.samples.empty();
  pin_levels(profile);
  selected.is_in_range = has_level_column(profile)
                             ? processes_.apply(profile)
                             : all_.apply(profile, counts_parked ? &selected.parked : nullptr);
  if (!profile.metadata.rates.empty() && profile.duration != duration) selected.runs = 0;
  selected.is_whole = profile.duration == duration && !(had_samples && profile.samples.empty());
  selected.profile = std::move(profile);
  return selected;
}

Readings Selector::finish(Selected& selected) {
  Profile& profile = selected.profile;
  Readings readings = readings_.find(profile, selected.is_window, selected.is_whole);
  if (has_level_column(profile)) all_.apply(profile, &selected.parked);
  profile.metadata.runs = selected.runs;
  return readings;
}

}  // namespace wick
