#include "analysis/query/selector.h"

#include "analysis/query/snapshots.h"
#include "analysis/query/summed_profiles.h"
#include "analysis/query/whole_run.h"
#include "profile/metric.h"
#include "runtimes/parked/parked_waits.h"
#include "summaries/long_lives.h"
#include "summaries/summarize.h"

namespace wick {

Selector::Selector(const Input& input, Filter times, Filter processes, Filter stacks, Filter all)
    : input_(input),
      times_(std::move(times)),
      processes_(std::move(processes)),
      stacks_(std::move(stacks)),
      all_(std::move(all)) {}

Result<Selector> Selector::compile(const Input& input) {
  const Query& query = input.query;
  Query timeless = query;
  timeless.range = {};
  Filter times = WICK_TRY(Filter::compile({.range = query.range}));
  Filter processes = WICK_TRY(Filter::compile({.range = query.range, .labels = query.labels}));
  Filter stacks = WICK_TRY(Filter::compile(timeless));
  Filter all = WICK_TRY(Filter::compile(query));
  return Selector(input, std::move(times), std::move(processes), std::move(stacks), std::move(all));
}

// Nothing if no summary would stand for it.
std::optional<Profile> Selector::as_if_summarized(Profile profile, const Origin& origin) const {
  if (!times_.apply(profile) || profile.start <= WallTime()) return std::nullopt;
  const StoredProfile file{profile_name(profile.start, profile.duration), profile.start, profile.duration};
  const ReadSummary read = summary_in_memory(summarize(file, std::move(profile)));
  Result<SummaryHead> head = read_head(read);
  if (!head || !head->files[0].has_rows()) return std::nullopt;
  const auto summary = std::make_shared<LoadedSummary>(LoadedSummary{std::move(*head), {}, origin.host});
  for (size_t i = 0; i < kSections; ++i)
    summary->sections[i] =
        std::make_shared<std::string>(read_section(read, summary->head.places[i]).value_or(""));
  Result<SummedProfiles> summed =
      read_summed({summary, {0}}, {.rows = Needs::Rows::kCauses}, all_, origin.step);
  return summed ? std::optional(std::move(summed->runs[0].profile)) : std::nullopt;
}

// It notes first what the filters would hide: whether the profile is a whole run of a command.
Selected Selector::select(Profile profile, const Origin& origin) const {
  const bool is_long = origin.step.count() != 0;
  const bool needs_causes = is_long && input_.needs && input_.needs->rows == Needs::Rows::kCauses;
  pin_levels(profile);
  judge_stalls(profile);
  if (std::optional<Profile> summed = needs_causes ? as_if_summarized(profile, origin) : std::nullopt)
    return {
        .profile = std::move(*summed), .is_window = true, .is_in_range = true, .is_whole = true, .runs = 0};

  if (origin.host)
    add_label(profile, std::string(kLabels.host),
              origin.host->empty() ? profile.metadata.host : *origin.host);
  if (input_.opens_on_leak && !origin.is_stored) prefer_leak(profile);
  if (input_.is_compared) note_least_draws(profile);
  const bool is_unmarked = may_be_run(profile.metadata);
  Selected selected{.is_window = origin.is_stored && is_unmarked, .runs = profile.metadata.runs};
  if (is_unmarked) selected.runs = origin.is_stored ? 0 : guess_runs(profile);
  if (is_long && input_.visit_processes) all_.apply(selected.processes.emplace(long_lives(profile)));

  const std::chrono::nanoseconds duration = profile.duration;
  const bool had_samples = !profile.samples.empty();
  selected.is_in_range = has_snapshot_column(profile)
                             ? processes_.apply(profile)
                             : all_.apply(profile, counts_parked() ? &selected.parked : nullptr);
  if ((is_unmarked || selected.runs) && profile.duration != duration) selected.runs = 0;
  selected.is_whole = profile.duration == duration && !(had_samples && profile.samples.empty());
  selected.profile = std::move(profile);
  return selected;
}

}  // namespace wick
