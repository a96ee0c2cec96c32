#include "analysis/query/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "analysis/query/daemon_source.h"
#include "analysis/query/decode_ahead.h"
#include "analysis/query/file_sources.h"
#include "analysis/query/filter.h"
#include "analysis/query/gauges.h"
#include "analysis/query/latest_levels.h"
#include "analysis/query/parked.h"
#include "analysis/query/read_plan.h"
#include "analysis/query/times.h"
#include "analysis/query/whole_run.h"
#include "analysis/reports/metric.h"
#include "base/text.h"
#include "profile/pprof/pprof.h"
#include "profile/processes.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

struct Selected {
  Profile profile;
  bool is_window = false;  // One of the daemon's files.
  bool is_in_range = false;
  bool is_whole = false;
  int64_t parked = 0;  // As for Filter::apply().
  std::optional<uint32_t> runs;
};

class InputReader {
 public:
  InputReader(Filter processes, Filter stacks, Filter all, const Input& input, const VisitProfile& visit,
              const VisitSnapshots& visit_snapshots)
      : processes_(std::move(processes)),
        stacks_(std::move(stacks)),
        all_(std::move(all)),
        input_(input),
        metric_(input.query.metric),
        visit_(visit),
        visit_snapshots_(visit_snapshots),
        omissions_{.parked_is_left_out = input.query.no_parked, .range = range_, .due = range_} {
    if (range_.until) omissions_.due.until = std::min(*range_.until, now_);
  }

  Result<Omissions> read() {
    if (input_.paths.empty()) WICK_CHECK(read_daemons());
    for (const std::string& path : without_superseded(input_.paths)) {
      for (const auto& source : WICK_TRY(open_path(path))) WICK_CHECK(read_source(*source));
    }
    WICK_CHECK(ahead_.finish_all());
    if (omissions_.skipped != 0 && decoded_ == 0) return fail("none of the profiles could be read");
    if (in_range_ == 0) plan_.report_outside(input_.warn);
    omissions_.has_earlier_snapshots = WICK_TRY(latest_.finish());
    if (last_moment_) WICK_CHECK(last_moment_->finish());
    return omissions_;
  }

 private:
  // Of several hosts, one that cannot be reached is a loss, and does not hide the others.
  Result<> read_daemons() {
    const Daemons& daemons = input_.daemons;
    const std::vector<Result<>> reached = connect_all(daemons);
    unreached_ = std::ranges::count(reached, false, &Result<>::has_value);
    for (const Result<>& one : reached) {
      if (!one && (input_.needs_named_files || daemons.size() == 1)) return one;
      if (!one) input_.warn({"skipped: " + one.error().message, one.error().fix});
    }
    if (unreached_ == daemons.size())
      return Failure({"none of the hosts could be reached", "", EHOSTUNREACH});
    for (size_t i = 0; i < daemons.size(); ++i) {
      if (reached[i]) WICK_CHECK(read_source(DaemonSource(daemons[i])));
    }
    return {};
  }

  Result<> read_source(const ProfileSource& source) {
    // If a store stops short of the present, its daemon may have died.
    if (source.traits.is_store && range_.since && !range_.until) omissions_.due.until = now_;
    WICK_CHECK(plan_.fetch(source, [&](FetchedFile file) { return decode(std::move(file), source.traits); }));
    if (!source.traits.lists_by_time) return {};
    WICK_CHECK(ahead_.finish_all());
    return in_range_ == 0 && omissions_.skipped == 0 ? plan_.note_all_outside(source) : Result<>();
  }

  Result<> decode(FetchedFile file, const ProfileSource::Traits& traits) {
    // The error of a file that could not be read has its name already.
    const std::string prefix = file.bytes ? printable(file.path) + ": " : "";
    const bool is_needed = file.is_open_window ||
                           (traits.is_named_file && (input_.needs_named_files || input_.paths.size() == 1));
    const auto prepare = [this, prefix, is_needed, host = traits.host, is_stored = file.is_stored,
                          is_open = file.is_open_window](Result<Profile> profile) -> DecodeAhead::Finish {
      if (!profile) {
        profile.error().message.insert(0, prefix);
        return
            [this, error = profile.error(), is_needed] { return is_needed ? Failure(error) : skip(error); };
      }
      if (host)
        add_label(*profile, std::string(kLabels.host), host->empty() ? profile->metadata.host : *host);
      if (input_.opens_on_leak && !is_stored) prefer_leak(*profile);
      return [this, is_open, selected = select(std::move(*profile), is_stored)]() mutable {
        // It reaches the present by the daemon's clock, which may not be ours.
        if (is_open && selected.is_in_range && selected.profile.duration.count() > 0)
          omissions_.due.until.reset();
        return take(selected);
      };
    };
    return ahead_.add(std::move(file.bytes), prepare);
  }

  // The slow step, on any thread. It notes first what the filters would hide: whether the profile is a whole
  // run of a command.
  [[nodiscard]] Selected select(Profile profile, bool is_stored) const {
    const bool is_unmarked = may_be_run(profile.metadata);
    Selected selected{.is_window = is_stored && is_unmarked, .runs = profile.metadata.runs};
    if (is_unmarked) selected.runs = is_stored ? 0 : guess_runs(profile);

    const std::chrono::nanoseconds duration = profile.duration;
    const bool had_samples = !profile.samples.empty();
    pin_levels(profile);
    judge_stalls(profile);
    selected.is_in_range = has_snapshot_column(profile)
                               ? processes_.apply(profile)
                               : all_.apply(profile, counts_parked_ ? &selected.parked : nullptr);
    if (!profile.metadata.rates.empty() && profile.duration != duration) selected.runs = 0;
    selected.is_whole = profile.duration == duration && !(had_samples && profile.samples.empty());
    selected.profile = std::move(profile);
    return selected;
  }

  Result<> take(Selected& selected) {
    if (input_.check_wanted) WICK_CHECK(input_.check_wanted());
    Profile& profile = selected.profile;
    ++decoded_;
    if (!selected.is_in_range) {
      plan_.note_outside(profile.start, profile.duration);
      return {};
    }
    Readings readings = readings_.find(profile, selected.is_window, selected.is_whole);
    if (has_snapshot_column(profile)) stacks_.apply(profile, &selected.parked);
    profile.metadata.runs = selected.runs;
    // Telling parked threads is slow, and only the first profile may say that the metric has none.
    const bool is_first = in_range_++ == 0;
    if ((is_first || !metric_.check_found()) && metric_.weigh(profile) && metric_.check_found()) {
      if (is_first && !omissions_.parked_is_left_out && !includes_blocked(metric_.name()))
        counts_parked_ = false;
      if (is_gauge(metric_.name())) last_moment_.emplace(metric_.name(), visit_);
    }
    if (counts_parked_) omissions_.parked = saturating_add(omissions_.parked, selected.parked);
    if (unreached_ != 0) profile.metadata.lost["unreached_hosts"] += std::exchange(unreached_, 0);
    if (input_.visit_processes) WICK_CHECK(input_.visit_processes(profile));
    if (!input_.keeps_process_rows && !describes_processes(metric_.name())) erase_process_rows(profile);
    if (visit_snapshots_) WICK_CHECK(visit_snapshots_(profile, readings));
    return latest_.add(std::move(profile), std::move(readings));
  }

  Result<> skip(const Error& error) {
    ++omissions_.skipped;
    input_.warn({"skipped: " + error.message, error.fix});
    return {};
  }

  // Times and labels choose among snapshots. A filter of stacks only looks into the latest: a leak that has
  // been fixed must not come back with --focus.
  Filter processes_;
  Filter stacks_;
  Filter all_;
  const Input& input_;
  ReadingFinder readings_{!input_.query.labels.empty()};
  const TimeRange& range_ = input_.query.range;
  Metric metric_;
  const VisitProfile& visit_;
  std::optional<LastMoment> last_moment_;  // If the metric is a gauge.
  LatestLevels latest_{[this](Profile profile) {
    return last_moment_ ? last_moment_->add(std::move(profile)) : visit_(profile);
  }};
  const VisitSnapshots& visit_snapshots_;
  WallTime now_ = second_of(std::chrono::system_clock::now());
  Omissions omissions_;
  std::atomic<bool> counts_parked_ = true;
  ReadPlan plan_{range_};
  size_t decoded_ = 0;
  size_t in_range_ = 0;
  size_t unreached_ = 0;
  DecodeAhead ahead_;  // Last, since its threads use the rest.
};

}  // namespace

Result<Omissions> read_input(const Input& input, const VisitProfile& visit,
                             const VisitSnapshots& visit_snapshots) {
  Filter processes = WICK_TRY(Filter::compile({.range = input.query.range, .labels = input.query.labels}));
  Query timeless = input.query;
  timeless.range = {};
  Filter stacks = WICK_TRY(Filter::compile(timeless));
  InputReader reader(std::move(processes), std::move(stacks), WICK_TRY(Filter::compile(input.query)), input,
                     visit, visit_snapshots);
  const Omissions omissions = WICK_TRY(reader.read());
  if (omissions.has_earlier_snapshots && input.needs_named_files) {
    input.warn({"only the latest snapshot of memory in use is kept, since snapshots do not add up",
                "for an earlier one, give its file alone, or --until"});
  }
  return omissions;
}

Error explain_empty(const Input& input, size_t profiles) {
  const Query& query = input.query;
  std::string range;
  const int decimals = query.range.has_fraction() ? 3 : 0;
  if (query.range.since) range += " since " + format_time(query.range.first(), decimals);
  if (query.range.until) range += " until " + format_time(query.range.last(), decimals);

  if (profiles == 0) {
    return {"there is no profile" + range, input.paths.empty()
                                               ? "change --since or --until; `wick list` shows what is stored"
                                               : "change --since or --until, or leave them out"};
  }
  for (const LabelCondition& label : query.labels) {
    const std::string_view metric = label_spec(label.key).column;
    if (!label.negated && !metric.empty() && (query.metric.empty() || query.metric == kColumns.cpu)) {
      return {fmt::format("only waiting time has the label {}", quote(label.key)),
              fmt::format("add --metric {}", metric)};
    }
  }
  if (query.no_parked || !query.labels.empty() || !query.focus.empty() || !query.ignore.empty() ||
      !query.hide.empty()) {
    return {"no sample" + range + " passes the filters",
            "use fewer filters; `wick top --by process` shows what ran"};
  }
  return {"nothing was sampled" + range, "for programs that mostly wait, try --metric wall"};
}

}  // namespace wick
