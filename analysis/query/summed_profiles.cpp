#include "analysis/query/summed_profiles.h"

#include "analysis/query/summed_runs.h"
#include "analysis/reports/frame_owner.h"
#include "profile/saturate.h"
#include "profile/stalls.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using Rows = std::span<const SummedRows::Row>;
using Run = SummedRuns::Run;

constexpr nanoseconds kAnyLength = nanoseconds::max();

int64_t number_label(const RowAmounts& event, std::string_view key) {
  for (SummaryBytes numbers(event.list); !numbers.empty();) {
    const bool is_wanted = numbers.text() == key;
    if (const int64_t number = numbers.signed_number(); is_wanted) return number;
  }
  return 0;
}

class SummedReader {
 public:
  SummedReader(const SummaryChoice& choice, const Filter& filter, nanoseconds step)
      : choice_(choice), filter_(filter), step_(step) {}

  SummedProfiles read(const Needs& needs) {
    const bool has_causes = needs.rows == Needs::Rows::kCauses;
    // A timeline marks all of a profile that has a row which is longer than a step, in whole seconds.
    const nanoseconds longest = has_causes ? 0ns : needs.step_for ? step_ - 2s : kAnyLength;
    SummedRuns main = runs(longest);
    std::optional<SummedRuns> processes;
    if (has_causes) {
      add_own_functions(main, SummarySection::kWaiting);
      add_own_functions(main, SummarySection::kRunning);
      for (const SummarySection section :
           {SummarySection::kStalls, SummarySection::kProcesses, SummarySection::kGrowth})
        add_events(main, section);
    } else if (needs.rows == Needs::Rows::kStalls) {
      add_events(main, SummarySection::kStalls);
    } else {
      if (filter_.looks_at_frames()) {
        add_totals(main, SummarySection::kRunning);
        add_totals(main, SummarySection::kWaiting);
      } else {
        add_totals(main, SummarySection::kTotals);
      }
      if (needs.step_for) add_ends_of_lives(processes.emplace(runs(longest)));
    }

    SummedProfiles all;
    for (size_t i = 0; i < main.all().size(); ++i) {
      all.runs.push_back(
          {.profile = std::move(main.all()[i].builder.profile()), .parked = main.all()[i].parked});
      if (processes) all.runs.back().processes = std::move(processes->all()[i].builder.profile());
    }
    if (needs.stalls.empty()) return all;
    SummedRuns stalls = runs(kAnyLength);
    add_events(stalls, SummarySection::kStalls);
    for (Run& run : stalls.all()) all.stalls.push_back(std::move(run.builder.profile()));
    return all;
  }

 private:
  [[nodiscard]] SummedRuns runs(nanoseconds longest) const { return {choice_, longest, filter_.has_range()}; }

  // Calls visit(section, shared, path, rows).
  template <typename Visit>
  void scan(SummedRuns& runs, SummarySection which, const Visit& visit) const {
    runs.begin();
    SummedRows section(choice_, which, filter_, std::string(kColumns.cpu));
    section.for_each("",
                     [&](size_t shared, FramePath path, Rows rows) { visit(section, shared, path, rows); });
  }

  void add_events(SummedRuns& runs, SummarySection which) const {
    scan(runs, which, [&](const SummedRows& section, size_t, FramePath path, Rows rows) {
      for (const SummedRows::Row& row : rows) {
        if (!row.amounts->is_left_out) runs.of(row.file).add_event(section, path, row);
      }
    });
  }

  // A row that lies within a step and within its run is as good as one that fills that part of the step.
  [[nodiscard]] std::pair<TimeSpan, bool> place(const RowAmounts& amounts, WallTime minute,
                                                TimeSpan run) const {
    const SecondSpan seconds = SecondSpan::touched_by(run.first, run.length());
    const TimeSpan whole{seconds.first, seconds.last};
    if (step_ == 0ns) return {whole, true};
    const TimeSpan span = amounts.stretch(minute);
    const WallTime first(span.first.time_since_epoch() / step_ * step_);
    const bool is_in_run =
        !amounts.is(RowAmounts::kFineTime) || (run.first <= span.first && span.last <= run.last);
    if (!is_in_run || span.last - first > step_) return {span, false};
    return {{std::max(first, whole.first), whole.last - first > step_ ? first + step_ : whole.last}, true};
  }

  void add_totals(SummedRuns& runs, SummarySection which) const {
    absl::flat_hash_map<std::tuple<uint32_t, uint32_t, int64_t, int64_t, ColumnSet, uint8_t>, size_t> places;
    scan(runs, which, [&](const SummedRows& section, size_t, FramePath, Rows rows) {
      for (const auto& [labels, file, amounts] : rows) {
        Run& run = runs.of(file);
        run.parked = saturating_add(run.parked, amounts->parked);
        if (amounts->is_left_out) continue;
        const WallTime minute = minute_of(section, file);
        const auto [span, is_in_step] = place(*amounts, minute, run.span());
        const uint8_t flags = amounts->flags & (is_in_step ? RowAmounts::kEndsInKernel : ~0);
        Profile& profile = run.builder.profile();
        const auto [place, is_new] =
            places.try_emplace({runs.place_of(file), labels, span.first.time_since_epoch().count(),
                                span.length().count(), amounts->columns, flags},
                               profile.samples.size());
        std::vector<int64_t>& records = profile.summed->records;
        if (is_new) {
          Sample sample = is_in_step ? Sample{.time = second_of(span.first), .until = second_of(span.last)}
                                     : amounts->sample(minute);
          if ((flags & RowAmounts::kTimeless) != 0 && profile.files() == 1) sample = {};
          sample.labels = run.labels(section, labels);
          if ((flags & RowAmounts::kStall) != 0)
            sample.labels = run.with_label(sample.labels, kLabels.stall, name_of(StallKind::kBlocked));
          sample.stack = leaf(run.builder, amounts->is(RowAmounts::kEndsInKernel));
          profile.samples.push_back(sample);
          profile.values.resize(profile.values.size() + profile.columns.size());
          records.push_back(0);
        }
        records[place->second] += amounts->records;
        run.add_to(std::span(profile.values).subspan(place->second * profile.columns.size()), *amounts);
      }
    });
  }

  static StackId leaf(ProfileBuilder& builder, bool is_in_kernel) {
    if (!is_in_kernel) return builder.stack({});
    const LocationId location = builder.location({builder.mapping({builder.string("[kernel]")})});
    return builder.stack({&location, 1});
  }

  // A timeline shows when processes started and ended, for which a few sizes of each say as much as all.
  void add_ends_of_lives(SummedRuns& runs) const {
    struct Ends {
      const SummedRows::Row* first;
      const SummedRows::Row* largest;
      const SummedRows::Row* last;
    };
    constexpr int64_t kSameStartMicroseconds = 4'000'000;
    const ColumnSet exits = columns_of(choice_.summary->head, std::string(kColumns.exits));
    scan(runs, SummarySection::kProcesses, [&](const SummedRows& section, size_t, FramePath path, Rows rows) {
      absl::flat_hash_map<std::tuple<uint32_t, ColumnSet, int64_t, int64_t>, size_t> places;
      std::vector<Ends> lives;
      for (const SummedRows::Row& row : rows) {
        const RowAmounts& amounts = *row.amounts;
        size_t place = lives.size();
        if ((amounts.columns & exits) == 0) {
          place = places
                      .try_emplace({row.labels, amounts.columns, number_label(amounts, kLabels.pid),
                                    number_label(amounts, kLabels.started_us) / kSameStartMicroseconds},
                                   place)
                      .first->second;
        }
        if (place == lives.size()) lives.push_back({&row, &row, &row});
        Ends& ends = lives[place];
        ends.last = &row;
        if (amounts.values > ends.largest->amounts->values) ends.largest = &row;
      }
      for (const auto& [first, largest, last] : lives) {
        runs.of(first->file).add_event(section, path, *first);
        if (largest != first) runs.of(largest->file).add_event(section, path, *largest);
        if (last != largest) runs.of(last->file).add_event(section, path, *last);
      }
    });
  }

  // Stalls are left to their own section. Whole parked ones are not there, and only tell where threads park.
  void add_own_functions(SummedRuns& runs, SummarySection which) const {
    std::vector<std::optional<FrameOwner>> owners;
    std::vector<std::pair<FrameOwner, uint32_t>> own;  // Up to each frame of the path.
    scan(runs, which, [&](const SummedRows& section, size_t shared, FramePath path, Rows rows) {
      const SectionTables& tables = section.tables();
      owners.resize(tables.frames.size());
      own.resize(std::max<size_t>(shared, 1));
      for (const uint32_t id : path.subspan(own.size())) {
        const SummaryFrame& frame = tables.frames[id];
        if (!owners[id])
          owners[id] =
              owner_of(tables.strings[frame.name], tables.strings[frame.file], tables.strings[frame.module]);
        own.push_back(*owners[id] >= own.back().first ? std::pair(*owners[id], id) : own.back());
      }
      for (const auto& [labels, file, amounts] : rows) {
        const bool is_stall = amounts->is(RowAmounts::kStall);
        if (is_stall && amounts->list.empty()) continue;
        Run& run = runs.of(file);
        Sample sample = amounts->sample(minute_of(section, file));
        sample.labels = run.labels(section, labels);
        if (which == SummarySection::kWaiting)
          sample.labels =
              run.with_label(sample.labels, kLabels.parked, amounts->is(RowAmounts::kParked) ? "yes" : "no");
        if (amounts->is(RowAmounts::kHasHolder))
          sample.labels = run.with_label(sample.labels, kLabels.holder_tid, "", 1);
        if (is_stall) {
          sample.set_stretch(sample.stretch());
          sample.labels = run.with_label(sample.labels, kLabels.stall, name_of(StallKind::kBlocked));
        }
        sample.stack = run.stack(
            tables, is_stall || path.size() == 1 ? path.subspan(1) : FramePath(&own.back().second, 1));
        run.add(sample, *amounts);
      }
    });
  }

  const SummaryChoice& choice_;
  const Filter& filter_;
  nanoseconds step_;
};

}  // namespace

Result<SummedProfiles> read_summed(const SummaryChoice& choice, const Needs& needs, const Filter& filter,
                                   nanoseconds step) {
  return reading_summary(
      [&]() -> Result<SummedProfiles> { return SummedReader(choice, filter, step).read(needs); });
}

}  // namespace wick
