#include "analysis/query/reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/query/daemon_source.h"
#include "analysis/query/decode_ahead.h"
#include "analysis/query/file_sources.h"
#include "analysis/query/gauges.h"
#include "analysis/query/lacking_metric.h"
#include "analysis/query/latest_levels.h"
#include "analysis/query/read_plan.h"
#include "analysis/query/summary_jobs.h"
#include "base/text.h"
#include "profile/metric.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/processes.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/store/journal.h"

namespace wick {
namespace {

// The code of an error that comes before the analysis has seen anything. No errno has this value.
constexpr int kNeedsFiles = -2;

// On any thread. Nothing for a file that needs decode_also_unfinished().
std::optional<Result<Profile>> decode_small(const FetchedFile& file, size_t unpacked, ReadCache* cache) {
  if (file.decoded) return *file.decoded;
  if (!file.bytes) return Failure(file.bytes.error());
  if (cache == nullptr) return decode_pprof_as_written(*file.bytes);
  const std::string key = !file.key.empty() ? file.key : std::to_string(absl::HashOf(*file.bytes));
  const auto decoded =
      cache->get<Result<Profile>>(key, 3 * unpacked, [&]() -> std::shared_ptr<const Result<Profile>> {
        std::optional<Result<Profile>> profile = decode_pprof_as_written(*file.bytes);
        return profile ? std::make_shared<const Result<Profile>>(std::move(*profile)) : nullptr;
      });
  return decoded ? std::optional(*decoded) : std::nullopt;
}

class InputReader {
 public:
  InputReader(Selector selector, const Input& input, const VisitProfile& visit,
              const VisitSnapshots& visit_snapshots)
      : selector_(std::move(selector)),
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
    warn_of_lacking();
    omissions_.has_earlier_snapshots = WICK_TRY(latest_.finish());
    if (last_moment_) WICK_CHECK(last_moment_->finish());
    if (summed_.has_folded()) omissions_.folded = input_.query.frames;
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
    std::optional<SummaryFinder> finder;
    const bool has_summaries = source.traits.is_store || source.traits.lists_by_time;
    if (has_summaries && input_.needs) {
      if (metric_.name().empty()) WICK_CHECK(ahead_.finish_all());
      if (summaries_can_answer(input_.query, metric_.name(), *input_.needs))
        finder.emplace(source, input_.query, *input_.needs, input_.cache.get());
    }
    uses_summaries_ = finder.has_value();
    const auto add = [&](FetchedFile file) -> Result<> {
      if (input_.progress && file.files != 0) input_.progress(file.number + 1, file.files);
      const std::chrono::nanoseconds step = finder ? finder->step() : std::chrono::nanoseconds();
      if (file.summarized) return summed_.add(*file.summarized, step);
      WICK_CHECK(summed_.interrupt());
      return decode(std::move(file), source.traits, step);
    };
    WICK_CHECK(plan_.fetch(source, add, finder ? &*finder : nullptr));
    WICK_CHECK(summed_.finish());
    if (!source.traits.lists_by_time) return {};
    WICK_CHECK(ahead_.finish_all());
    return in_range_ == 0 && omissions_.skipped == 0 ? plan_.note_all_outside(source) : Result<>();
  }

  Result<> decode(FetchedFile fetched, const ProfileSource::Traits& traits, std::chrono::nanoseconds step) {
    const auto file = std::make_shared<const FetchedFile>(std::move(fetched));
    const bool is_needed = file->is_open_window ||
                           (traits.is_named_file && (input_.needs_named_files || input_.paths.size() == 1));
    const Origin origin{traits.host, file->is_stored, step};
    const auto prepare = [this, file, is_needed, origin](Result<Profile> profile) -> Finish {
      if (!profile) {
        // The error of a file that could not be read has its name already.
        if (file->bytes) profile.error().message.insert(0, printable(file->path) + ": ");
        return
            [this, error = profile.error(), is_needed] { return is_needed ? Failure(error) : skip(error); };
      }
      return [this, is_open = file->is_open_window, name = file->is_stored ? "" : file->path,
              selected = selector_.select(std::move(*profile), origin)]() mutable {
        // It reaches the present by the daemon's clock, which may not be ours.
        if (is_open && selected.is_in_range && selected.profile.duration.count() > 0)
          omissions_.due.until.reset();
        return take(selected, name);
      };
    };
    const size_t bytes = file->bytes ? std::max(unpacked_size(*file->bytes), file->bytes->size()) : 0;
    return ahead_.add(bytes, [file, prepare, bytes, cache = input_.cache.get()]() -> Finish {
      if (std::optional<Result<Profile>> profile = decode_small(*file, bytes, cache))
        return prepare(std::move(*profile));
      // A large one is decoded alone.
      return [file, prepare] { return prepare(decode_also_unfinished(*file->bytes))(); };
    });
  }

  // `file` is empty for what a daemon wrote.
  Result<> take(Selected& selected, const std::string& file = {}) {
    if (input_.check_wanted) WICK_CHECK(input_.check_wanted());
    Profile& profile = selected.profile;
    ++decoded_;
    if (!selected.is_in_range) {
      plan_.note_outside(profile.start, profile.duration);
      return {};
    }
    Readings readings = readings_.find(profile, selected.is_window, selected.is_whole);
    if (has_snapshot_column(profile)) selector_.select_stacks(selected);
    profile.metadata.runs = selected.runs;
    // Telling parked threads is slow, and only the first profile may say that the metric has none.
    const bool is_first = in_range_++ == 0;
    if ((is_first || !metric_.check_found()) && metric_.weigh(profile) && metric_.check_found()) {
      if (is_first && !omissions_.parked_is_left_out && !includes_blocked(metric_.name()))
        selector_.stop_counting_parked();
      if (is_gauge(metric_.name())) last_moment_.emplace(metric_.name(), visit_);
    }
    note_metric(profile, file);
    if (is_first && uses_summaries_ && input_.needs &&
        !summaries_can_answer(input_.query, metric_.name(), *input_.needs))
      return fail("summaries lack the default metric", {}, kNeedsFiles);
    if (selector_.counts_parked()) omissions_.parked = saturating_add(omissions_.parked, selected.parked);
    if (omissions_.folded == FrameLevel::kAll && has_folded(profile)) omissions_.folded = input_.query.frames;
    if (unreached_ != 0) profile.metadata.lost["unreached_hosts"] += std::exchange(unreached_, 0);
    if (input_.visit_processes)
      WICK_CHECK(input_.visit_processes(selected.processes ? *selected.processes : profile));
    if (!input_.keeps_process_rows && !describes_processes(metric_.name())) erase_process_rows(profile);
    if (visit_snapshots_) WICK_CHECK(visit_snapshots_(profile, readings));
    return latest_.add(std::move(profile), std::move(readings));
  }

  // A daemon's windows have a counter or a trace only at times, so one of them may well lack the metric.
  void note_metric(Profile& profile, const std::string& file) {
    if (profile.columns.empty()) return;
    const bool has_it = !columns_of(profile, metric_.name()).empty();
    if (file.empty()) {
      windows_have_metric_ = has_it || windows_have_metric_.value_or(false);
    } else if (!has_it) {
      lacking_.emplace_back(file, default_column_of(profile));
      // A merged profile has all columns, and loses nothing. Wick's own recordings count as its windows do.
      if (!input_.keeps_process_rows && profile.metadata.rates.empty())
        profile.metadata.lost[kFilesWithoutMetric] = 1;
    }
  }

  // If none has the metric, the analysis says so.
  void warn_of_lacking() const {
    if (!metric_.check_found()) return;
    const std::string metric = quote(metric_.name());
    for (const auto& [file, own] : lacking_) {
      input_.warn({fmt::format("{} has no metric {}, so it adds nothing to that", printable(file), metric),
                   fmt::format("give it alone, or choose a metric that it has, as with --metric {}",
                               printable(shell_word(own)))});
    }
    if (windows_have_metric_ == false) {
      input_.warn({fmt::format("the stored profiles have no metric {}, so they add nothing to that", metric),
                   "give them alone, or add --metric cpu"});
    }
  }

  bool has_folded(const Profile& profile) {
    if (std::ranges::none_of(profile.folds, &StackFold::has_frames)) return false;
    const std::vector<int64_t> weights = metric_.weigh(profile).value_or(std::vector<int64_t>());
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] != 0 && profile.fold_of(profile.samples[i].stack).has_frames) return true;
    }
    return false;
  }

  Result<> skip(const Error& error) {
    ++omissions_.skipped;
    input_.warn({"skipped: " + error.message, error.fix});
    return {};
  }

  Selector selector_;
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
  ReadPlan plan_{range_, input_.cache.get()};
  size_t decoded_ = 0;
  size_t in_range_ = 0;
  size_t unreached_ = 0;
  std::vector<std::pair<std::string, std::string>> lacking_;  // Files without the metric, and their own.
  std::optional<bool> windows_have_metric_;                   // If there were any.
  bool uses_summaries_ = false;
  SummaryJobs summed_{input_, selector_.filter(), ahead_, metric_,
                      [this](Selected& selected) { return take(selected); }};
  DecodeAhead ahead_;  // Last, since its threads use the rest.
};

}  // namespace

Result<Omissions> read_input(const Input& input, const VisitProfile& visit,
                             const VisitSnapshots& visit_snapshots) {
  const auto read = [&](const Input& given) -> Result<Omissions> {
    Selector selector = WICK_TRY(Selector::compile(given));
    return InputReader(std::move(selector), given, visit, visit_snapshots).read();
  };
  Result<Omissions> outcome = read(input);
  if (!outcome && outcome.error().code == kNeedsFiles) {
    Input plain = input;
    plain.needs.reset();
    outcome = read(plain);
  }
  const Omissions omissions = WICK_TRY(std::move(outcome));
  if (omissions.has_earlier_snapshots && input.needs_named_files) {
    input.warn({"only the latest snapshot of memory in use is kept, since snapshots do not add up",
                "for an earlier one, give its file alone, or --until"});
  }
  return omissions;
}

}  // namespace wick
