#include "analysis/query/summed_rows.h"

#include "profile/metric.h"
#include "profile/profile_builder.h"

namespace wick {
namespace {

Profile labels_of(const LoadedSummary& summary, const SectionTables& tables) {
  ProfileBuilder builder(summary.head.columns);
  std::vector<std::vector<Label>> sets(tables.label_sets.size());
  for (size_t id = 0; id < sets.size(); ++id) {
    for (SummaryBytes from(tables.label_sets[id]); !from.empty();) {
      const std::string_view key = from.text();
      std::string_view value = from.text();
      if (key == kLabels.host && summary.host != "")
        value = summary.host ? *summary.host : std::string_view();
      if (!value.empty()) sets[id].push_back({builder.string(key), builder.string(value)});
    }
  }
  Profile labels = std::move(builder.profile());
  labels.label_sets = std::move(sets);
  return labels;
}

}  // namespace

ColumnSet columns_of(const SummaryHead& head, const std::string& metric) {
  const Profile header{.columns = head.columns};
  Metric spelled(metric);
  std::ignore = spelled.weigh(header);
  ColumnSet columns = 0;
  for (const size_t column : columns_of(header, spelled.name())) columns |= ColumnSet{1} << column;
  return columns;
}

SummedRows::SummedRows(const SummaryChoice& choice, SummarySection section, const Filter& filter,
                       std::string default_metric, bool may_be_rough)
    : summary_(choice.summary),
      section_(section),
      filter_(filter),
      default_metric_(std::move(default_metric)),
      is_rough_(may_be_rough && is_of_long_range() && !filter.looks_at_frames()),
      reader_(*summary_->sections[static_cast<size_t>(section)], head().files.size(), is_rough_),
      folded_(FoldedPaths::make(reader_.tables(), filter.frames())),
      labels_(labels_of(*summary_, tables())),
      has_file_(head().files.size()) {
  for (const size_t file : choice.files) has_file_[file] = 1;
  const std::vector<bool> selected = filter.select_label_sets(labels_);
  has_labels_.assign(selected.begin(), selected.end());
  if (filter.looks_at_frames() && !(section == SummarySection::kProcesses && filter.spares_processes()))
    match_frames();
}

void SummedRows::match_frames() {
  std::vector<uint8_t> by_string;
  by_string.reserve(tables().strings.size());
  for (const std::string_view text : tables().strings) {
    const Filter::Matches matches = filter_.matches(text);
    by_string.push_back((matches.focus ? 1 : 0) | (matches.ignore ? 2 : 0));
  }
  for (const SummaryFrame& frame : tables().frames)
    frame_matches_.push_back(by_string[frame.name] | by_string[frame.file] | by_string[frame.module]);
}

void SummedRows::tell_listeners() {
  for (const auto& [metric, listeners] : std::exchange(listeners_, {})) {
    for_each(metric, [&, &listeners = listeners](size_t shared, FramePath path, std::span<const Row> rows) {
      for (const auto& listener : listeners) listener->visit(shared, path, rows);
    });
    for (const auto& listener : listeners) listener->finish();
  }
}

bool can_have(const SummaryHead& head, SummarySection section, const std::string& metric) {
  const ColumnSet counters = ~ColumnSet{0} << all_columns().size();
  return (head.place(section).columns & (columns_of(head, metric) | counters)) != 0;
}

void SummedRows::begin(const std::string& metric) {
  weighed_ = columns_of(head(), this->metric(metric));
  draw_ = std::ranges::find(kComparedMetrics, this->metric(metric)) - kComparedMetrics.begin();
  reader_.rewind();
}

void SummedRows::decode_amounts() {
  const ColumnSet blocked = columns_of(head(), std::string(kColumns.blocked));
  const ColumnSet parked = blocked | columns_of(head(), std::string(kColumns.overrun));
  amounts_.resize(reader_.amounts().size());
  for (size_t id = 0; id < amounts_.size(); ++id) {
    Amounts& amounts = amounts_[id];
    amounts.decode(reader_.amounts()[id], head().columns.size());
    const bool is_parked = amounts.is(RowAmounts::kParked);
    amounts.parked = is_parked ? amounts.sum_of(blocked) : 0;
    if (is_parked && filter_.leaves_out_parked()) amounts.erase(parked);
    amounts.is_left_out = is_parked && amounts.columns == 0;
    amounts.weight = amounts.sum_of(weighed_);
    amounts.draw = draw_ < amounts.draws.size() ? amounts.draws[draw_] : 0;
  }
}

bool SummedRows::has_wanted_frames() {
  const FramePath path = reader_.path();
  const size_t known = std::max<size_t>(reader_.shared(), 1);
  uint8_t matches = 0;
  for (const uint32_t id : path.subspan(known)) matches |= frame_matches_[id];
  for (const size_t bit : {0, 1}) {
    size_t& first = first_matches_[bit];
    if (first != 0 && first < known) continue;
    const auto has_bit = [&](uint32_t id) { return (frame_matches_[id] >> bit & 1) != 0; };
    first = (matches >> bit & 1) == 0 ? 0 : std::ranges::find_if(path.subspan(known), has_bit) - path.begin();
  }
  return filter_.passes({first_matches_[0] != 0, first_matches_[1] != 0});
}

void SummedRows::fold(FramePath& path, size_t& shared) {
  is_folded_ = folded_->fold(path, shared);
  if (is_folded_ && !has_folded_)
    has_folded_ = std::ranges::any_of(rows_, [](const Row& row) { return row.amounts->weight != 0; });
}

bool SummedRows::select() {
  if (reader_.begins_block()) decode_amounts();
  if (!frame_matches_.empty() && !has_wanted_frames()) return false;
  rows_.clear();
  for (const SectionRow& row : reader_.rows()) {
    if ((has_file_[row.file] & has_labels_[row.labels]) != 0)
      rows_.push_back({row.labels, row.file, &amounts_[row.amounts]});
  }
  return !rows_.empty();
}

}  // namespace wick
