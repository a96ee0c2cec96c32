#include "summaries/summarize.h"

#include <algorithm>

#include "profile/look_up.h"
#include "profile/metric.h"
#include "profile/names.h"
#include "profile/noise.h"
#include "profile/processes.h"
#include "profile/stalls.h"
#include "runtimes/parked/parked_waits.h"
#include "summaries/long_lives.h"
#include "summaries/section_builder.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;
using std::chrono::minutes;
using Rows = SectionBuilder::Rows;

// The schema's, and then the counters, so that all windows of a host have the same.
std::vector<Column> columns_for(const Profile& profile) {
  std::vector<Column> columns;
  for (const ColumnSpec& column : all_columns()) columns.push_back(column.column());
  const auto known = std::ssize(columns);
  for (const Column& column : profile.columns) {
    if (column_spec(column.name).name.empty()) columns.push_back(column);
  }
  std::ranges::sort(columns.begin() + known, columns.end(), {}, &Column::name);
  return columns;
}

// As the daemon writes them. Queries treat anything else in ways that sums cannot follow.
bool is_plain_window(const StoredProfile& file, const Profile& profile, const std::vector<Column>& columns) {
  const auto is_plain_column = [&](const Column& column) {
    const ThreadStates states = column_spec(column.name).states;
    return !is_snapshot(column.name) && (states & (states - 1)) == 0 &&
           std::ranges::count(columns, column) == 1 &&
           std::ranges::count(profile.columns, column.name, &Column::name) == 1;
  };
  const ProcessRows processes(profile);
  const size_t growth = column_index(profile, kColumns.rss_growth);
  const auto is_near = [&](const Sample& row) {
    constexpr std::chrono::years kFar{1};
    const size_t i = &row - profile.samples.data();
    if (!row.has_time())
      return !row.has_fine_time() && !processes.has(i) &&
             (growth == profile.columns.size() || profile.values_of(i)[growth] == 0);
    return row.time > second_of(file.start) - kFar && row.time > kNoTime &&
           row.stretch().last < file.end() + kFar;
  };
  const auto has_host = [&](const std::vector<Label>& labels) {
    return std::ranges::any_of(labels,
                               [&](const Label& own) { return profile.strings[own.key] == kLabels.host; });
  };
  return profile.start == file.start && profile.duration == file.duration && file.duration > 0ns &&
         file.duration < 24h && file.start < unix_second(7'000'000'000) && !profile.metadata.runs &&
         file.start > WallTime() && !describes_processes(default_column_of(profile)) &&
         columns.size() <= SummaryHead::kMostColumns &&
         std::ranges::all_of(profile.columns, is_plain_column) &&
         std::ranges::all_of(profile.samples, is_near) &&
         std::ranges::none_of(profile.label_sets, has_host) &&
         std::ranges::all_of(profile.values, [](int64_t value) { return value >= 0; });
}

constexpr TimeSpan kUnread{unix_second(1), unix_second(1)};

std::string without_rows(SummarizedFile entry) {
  std::array<SectionBytes, kSections> sections;
  sections.fill(SectionWriter({}, Packing::kQuick).finish());
  return encode_summary({.columns = columns_for({}), .files = {std::move(entry)}}, sections);
}

class Summarizer {
 public:
  Summarizer(const Profile& profile, SummaryHead& head) : profile_(profile), head_(head) {
    for (const Column& column : head.columns) {
      const size_t own = std::ranges::find(profile.columns, column) - profile.columns.begin();
      const auto bit = ColumnSet{1} << (&column - head.columns.data());
      if (own < profile.columns.size()) columns_.emplace_back(bit, own);
      if (column_spec(column.name).subject == Subject::kWaiting) waiting_ |= bit;
      if (column.name == kColumns.blocked) blocked_ = bit;
      if (column.name == kColumns.overrun) overrun_ = bit;
      for (size_t i = 0; i < compared_.size(); ++i) {
        if (column.name == kComparedMetrics[i] || is_part_of(kComparedMetrics[i], column.name))
          compared_[i] |= bit;
      }
    }
  }

  std::array<SectionBytes, kSections> sections() && {
    add_sums();
    const Profile lives = long_lives(profile_);
    add_events(SummarySection::kProcesses, lives);
    add_events(SummarySection::kGrowth, growth_of_lives(profile_, lives));

    FileFacts facts{.metadata = profile_.metadata, .default_column = default_column_of(profile_)};
    for (const auto& [bit, own] : columns_) facts.columns |= bit;
    std::ranges::copy(label_keys(profile_), std::back_inserter(facts.label_keys));
    SummarizedFile& file = head_.files[0];
    file.facts = facts.encode();
    file.reach = own_;
    for (const Sample& row : profile_.samples) {
      if (row.has_time())
        file.reach = {std::min(file.reach.first, row.stretch().first),
                      std::max(file.reach.last, row.stretch().last)};
    }
    return std::move(sections_);
  }

 private:
  [[nodiscard]] RowAmounts amounts_of(std::span<const int64_t> values) const {
    RowAmounts amounts;
    for (const auto& [bit, own] : columns_) {
      if (values[own] == 0) continue;
      amounts.columns |= bit;
      amounts.values.push_back(values[own]);
    }
    return amounts;
  }

  void set_times(RowAmounts& amounts, TimeSpan span, bool is_fine) const {
    amounts.start = floor<microseconds>(span.first - minute_);
    amounts.length = floor<microseconds>(span.length());
    if (is_fine) amounts.flags |= RowAmounts::kFineTime;
  }

  // The times at which a timeline puts the row. Within one minute of the file, only that minute counts.
  void place(RowAmounts& amounts, const Sample& row) const {
    const SecondSpan whole = SecondSpan::touched_by(profile_.start, profile_.duration);
    const SecondSpan seconds = row.has_time() ? whole.clamp(row.span()) : whole;
    if (!row.has_time()) amounts.flags |= RowAmounts::kTimeless;
    const TimeSpan span = !row.has_fine_time() ? TimeSpan{seconds.first, seconds.last}
                          : amounts.is(RowAmounts::kStall)
                              ? row.stretch()
                              : fit_into(whole_microseconds(own_), row.stretch());
    const WallTime minute = floor<minutes>(span.first);
    const bool is_inside = !row.has_fine_time() || (own_.first <= span.first && span.last <= own_.last);
    if (is_inside && span.last <= minute + 1min) {
      amounts.start = floor<minutes>(minute - minute_);
    } else {
      set_times(amounts, span, row.has_fine_time());
    }
  }

  void add_sums() {
    std::array<std::vector<double>, kComparedMetrics.size()> variances;
    for (size_t i = 0; i < variances.size(); ++i) {
      const std::vector<int64_t> weights = Metric(std::string(kComparedMetrics[i])).weigh(profile_).value();
      variances[i] = sampling_variances(profile_, kComparedMetrics[i], weights);
    }
    SectionBuilder totals(profile_, Rows::kTotals);
    SectionBuilder running(profile_, Rows::kSums);
    SectionBuilder waiting(profile_, Rows::kSums);
    SectionBuilder events(profile_, Rows::kEvents);
    const StallRows stalls(profile_);
    ParkedWaits parked(profile_);
    for (size_t i = 0; i < profile_.samples.size(); ++i) {
      const Sample& row = profile_.samples[i];
      RowAmounts sum = amounts_of(profile_.values_of(i));
      if (ends_in_kernel(profile_, row.stack)) sum.flags |= RowAmounts::kEndsInKernel;
      if ((sum.columns & (blocked_ | overrun_)) != 0 && parked.is_parked(row))
        sum.flags |= RowAmounts::kParked;
      if (sum.is(RowAmounts::kParked) && label_number(profile_, row.labels, kLabels.holder_tid) != 0)
        sum.flags |= RowAmounts::kHasHolder;

      microseconds parked_length{};
      if (const StallLabels* const stall = stalls.of(row)) {
        sum.flags |= RowAmounts::kStall;
        if (stall->kind == StallKind::kBlocked && (sum.columns & blocked_) != 0 &&
            sum.is(RowAmounts::kParked) && !sum.is(RowAmounts::kHasHolder) && !stall->is_ongoing &&
            !stall->began) {
          parked_length = floor<microseconds>(row.stretch().length());
        } else {
          RowAmounts event = sum;
          set_times(event, row.stretch(), true);
          events.add(row, std::move(event));
        }
      }
      if (processes_.has(i)) continue;
      place(sum, row);
      totals.add(row, sum);
      std::array<double, kComparedMetrics.size()> own{};
      for (size_t metric = 0; metric < own.size(); ++metric) own[metric] = variances[metric][i];
      ((sum.columns & waiting_) != 0 ? waiting : running).add(row, sum, own, parked_length);
    }
    finish(SummarySection::kTotals, totals);
    finish(SummarySection::kRunning, running);
    finish(SummarySection::kWaiting, waiting);
    finish(SummarySection::kStalls, events);
  }

  // The profile has the same columns as the file.
  void add_events(SummarySection section, const Profile& profile) {
    SectionBuilder events(profile, Rows::kEvents);
    for (size_t i = 0; i < profile.samples.size(); ++i) {
      const Sample& row = profile.samples[i];
      RowAmounts event = amounts_of(profile.values_of(i));
      set_times(event, row.stretch(), row.has_fine_time());
      events.add(row, std::move(event));
    }
    finish(section, events);
  }

  void finish(SummarySection section, SectionBuilder& builder) {
    head_.places[static_cast<size_t>(section)].columns = builder.columns();
    sections_[static_cast<size_t>(section)] = std::move(builder).finish(compared_);
  }

  const Profile& profile_;
  SummaryHead& head_;
  TimeSpan own_{profile_.start, profile_.start + profile_.duration};
  WallTime minute_ = floor<minutes>(profile_.start);
  ProcessRows processes_{profile_};
  std::vector<std::pair<ColumnSet, size_t>> columns_;  // Each bit, and the profile's column.
  ColumnSet waiting_ = 0;
  ColumnSet blocked_ = 0;
  ColumnSet overrun_ = 0;
  std::array<ColumnSet, kComparedMetrics.size()> compared_{};
  std::array<SectionBytes, kSections> sections_;
};

}  // namespace

std::string summarize(const StoredProfile& file, Profile profile) {
  SummaryHead head{.columns = columns_for(profile), .files = {{file}}};
  if (!is_plain_window(file, profile, head.columns)) return without_rows({file});
  judge_stalls(profile);
  const std::array<SectionBytes, kSections> sections = Summarizer(profile, head).sections();
  return encode_summary(head, sections);
}

std::string summarize_unread(const StoredProfile& file) { return without_rows({file, kUnread}); }

bool was_unread(const SummarizedFile& entry) { return entry.reach == kUnread; }

}  // namespace wick
