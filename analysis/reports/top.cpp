#include "analysis/reports/top.h"

#include <algorithm>

#include "analysis/reports/summed_names.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr std::string_view kRunningName = "[running]";
constexpr std::string_view kRunqueueName = "[runqueue]";

}  // namespace

std::optional<Needs> Top::needs() {
  if (detail_ && !is_summarized(*detail_)) return std::nullopt;
  Needs needs{.metrics = {metric_.name()}};
  if (!detail_) needs.by = {by_};
  // Metric takes other spellings too.
  const bool has_stalls = column_spec(folded_metric(metric_.name())).subject == Subject::kWaiting;
  if (detail_ || has_stalls) {
    const std::string by = !detail_ ? "label:" + by_ : detail_ == Detail::kModule ? "module" : "function";
    needs.stacks.emplace_back([this, metric = metric_.name(), by](const auto& section) -> Finish {
      return [this, names = add_up_names(section, metric, by)]() -> Result<> {
        add_summed(*names);
        return {};
      };
    });
  }
  if (has_stalls) {
    needs.stalls.emplace_back([this](const Profile& stalls) -> Result<> {
      add_stalls(stalls, WICK_TRY(metric_.weigh(stalls)));
      return {};
    });
  }
  return needs;
}

Result<> Top::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  if (!detail_) add_by_label(profile, weights);
  if (profile.summed) return {};
  if (detail_) add_by_frame(profile, weights, *detail_);
  if (column_spec(metric_.name()).subject == Subject::kWaiting) add_stalls(profile, weights);
  return {};
}

// Rows by a label have their sums from the profiles.
void Top::add_summed(const SummedNames& names) {
  stalls_.count += names.stall_count;
  for (const auto& [id, lengths] : names.stalls) stalls_.rows[names_.id(names.sums[id].name)].add(lengths);
  for (size_t i = 0; detail_ && i < names.sums.size(); ++i) {
    const SummedNames::Sum& sum = names.sums[i];
    if (sum.total.amount == 0 && names.ratios.empty()) continue;
    const uint32_t id = names_.id(sum.name);
    tallies_.resize(names_.names().size());
    Tally& tally = tallies_[id];
    tally.self = saturating_add(tally.self, sum.self.amount);
    tally.total = saturating_add(tally.total, sum.total.amount);
    tally.kernel = saturating_add(tally.kernel, sum.kernel);
    if (!names.ratios.empty()) tally.ratios.add(names.ratios[i]);
  }
}

void Top::add_stalls(const Profile& profile, std::span<const int64_t> weights) {
  std::optional<Frames> frames;
  std::vector<StallRows> stacks(profile.stacks.size());
  const auto by_frame = [&](const StallPiece& piece) {
    const StackId stack = profile.samples[piece.row].stack;
    if (stacks[stack]) return stacks[stack];
    if (!frames) frames.emplace(profile, *detail_, names_);
    const std::span<const uint32_t> ids = frames->of(stack);
    const std::set<uint32_t> distinct(ids.begin(), ids.end());
    return stacks[stack] = std::make_shared<std::vector<uint32_t>>(distinct.begin(), distinct.end());
  };
  const bool names_states = is_part_of(metric_.name(), label_spec(by_).column);
  const auto by_label = [&](const StallPiece& piece) {
    std::string name = label_row_name(profile, profile.samples[piece.row], by_);
    if (names_states && name == kNoLabelName && piece.kind == StallKind::kRunqueue) name = kRunqueueName;
    return std::make_shared<std::vector<uint32_t>>(1, names_.id(name));
  };
  joiner_.add(
      profile, weights,
      [&](const StallPiece& piece) -> StallRows { return detail_ ? by_frame(piece) : by_label(piece); },
      [this](const auto& stall) { credit_stall(stall, stalls_); });
}

// Only a stall's last piece knows its waker, and only some may know a file or a peer.
void Top::credit_stall(const StallJoiner<StallRows>::Joined& stall, StallTallies& tallies) const {
  const bool takes_last = !detail_ && names_.names()[stall.longest->front()] == kNoLabelName;
  ++tallies.count;
  for (const uint32_t row : *(takes_last ? stall.last : stall.longest))
    tallies.rows[row].add(stall.span.length());
}

// Adds up by stack first, so that each stack is walked once however many samples share it.
void Top::add_by_frame(const Profile& profile, std::span<const int64_t> weights, Detail detail) {
  const RatioColumns columns(profile);
  const bool has_counters = std::ranges::any_of(kKnownRatios, [&profile](const Ratio& ratio) {
    return std::ranges::count(profile.columns, ratio.numerator, &Column::name) != 0;
  });
  std::vector<int64_t> sums(profile.stacks.size());
  std::vector<RatioSums> ratios(has_counters ? sums.size() : 0);
  std::vector<bool> counts(sums.size());  // Most stacks are of waits, or else of running, and weigh nothing.
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0 && !has_counters) continue;
    const StackId id = profile.samples[i].stack;
    counts[id] = true;
    sums[id] = saturating_add(sums[id], weights[i]);
    if (has_counters) ratios[id].add(columns.read(profile.values_of(i)));
  }
  Frames frames(profile, detail, names_);
  for (StackId id = 0; id < sums.size(); ++id) {
    if (counts[id])
      credit(frames.of(id), sums[id], ends_in_kernel(profile, id), has_counters ? ratios[id] : RatioSums());
  }
}

void Top::add_by_label(const Profile& profile, std::span<const int64_t> weights) {
  const RatioColumns columns(profile);
  constexpr uint32_t kUnnamed = UINT32_MAX;
  std::vector<uint32_t> rows(profile.label_sets.size(), kUnnamed);
  label_keys_.merge(label_keys(profile));
  const bool varies_within_a_set = by_ == kLabels.time;
  const bool names_states = is_part_of(metric_.name(), label_spec(by_).column);
  for (size_t i = 0; i < weights.size(); ++i) {
    const Sample& sample = profile.samples[i];
    uint32_t& row = rows[sample.labels];
    if (row == kUnnamed || varies_within_a_set) row = names_.id(label_row_name(profile, sample, by_));
    const RatioSums ratios = columns.read(profile.values_of(i));
    const bool in_kernel = ends_in_kernel(profile, sample.stack);
    if (names_states && names_.names()[row] == kNoLabelName) {
      credit(std::span(&row, 1), credit_states(profile, i, weights[i], ratios), in_kernel, {});
    } else {
      credit(std::span(&row, 1), weights[i], in_kernel, ratios);
    }
  }
}

// Gives the running and the runnable part of a sum rows of their own, and returns the rest of `weight`.
int64_t Top::credit_states(const Profile& profile, size_t sample, int64_t weight, const RatioSums& ratios) {
  const std::span<const int64_t> values = profile.values_of(sample);
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string& column = profile.columns[i].name;
    const bool is_running = column == kColumns.cpu && metric_.name() == kColumns.wall;
    if ((!is_running && column != kColumns.runqueue) || values[i] <= 0 || values[i] > weight) continue;
    const uint32_t row = names_.id(is_running ? kRunningName : kRunqueueName);
    credit(std::span(&row, 1), values[i], ends_in_kernel(profile, profile.samples[sample].stack),
           is_running ? ratios : RatioSums());
    weight -= values[i];
  }
  return weight;
}

void Top::credit(std::span<const uint32_t> rows, int64_t weight, bool in_kernel, const RatioSums& ratios) {
  tallies_.resize(names_.names().size());
  Tally& leaf = tallies_[rows.front()];
  leaf.self = saturating_add(leaf.self, weight);
  leaf.ratios.add(ratios);
  ++stacks_;
  for (const uint32_t row : rows) {
    Tally& tally = tallies_[row];
    if (std::exchange(tally.last_stack, stacks_) == stacks_) continue;
    tally.total = saturating_add(tally.total, weight);
    if (in_kernel) tally.kernel = saturating_add(tally.kernel, weight);
  }
}

Result<TopTable> Top::table(TopOrder order, size_t limit) const {
  WICK_CHECK(metric_.check_found());
  TopTable table{.metric = metric_.name(), .unit = metric_.unit(), .summary = summary_};
  // Counters advance only while a thread runs, so their ratios say nothing about a wait.
  const bool has_ratios = !is_waiting_time(table.metric);

  StallTallies stalls = stalls_;
  joiner_.visit_open([&](const auto& stall) { credit_stall(stall, stalls); });
  table.stalls = stalls.count;

  std::vector<uint32_t> ids;
  for (uint32_t id = 0; id < tallies_.size(); ++id) {
    if (has_ratios) table.ratios.add(tallies_[id].ratios);
    if (tallies_[id].self != 0 || tallies_[id].total != 0) ids.push_back(id);
  }
  if (ids.size() == 1 && names_.names()[ids[0]] == kNoLabelName) table.other_labels = label_keys_;
  const auto weight = [&](uint32_t id) {
    const Tally& tally = tallies_[id];
    return order == TopOrder::kSelf ? std::pair(tally.self, tally.total) : std::pair(tally.total, tally.self);
  };
  std::ranges::sort(ids, [&](uint32_t left, uint32_t right) {
    return weight(left) != weight(right) ? weight(left) > weight(right)
                                         : names_.names()[left] < names_.names()[right];
  });
  table.all_rows = ids.size();
  if (limit != 0 && ids.size() > limit) ids.resize(limit);
  for (const uint32_t id : ids) {
    table.rows.push_back({names_.names()[id], tallies_[id].self, tallies_[id].total, tallies_[id].kernel,
                          has_ratios ? tallies_[id].ratios : RatioSums()});
    if (const auto found = stalls.rows.find(id); found != stalls.rows.end())
      table.rows.back().stalls = found->second.figures();
  }
  return table;
}

void match_rows(std::vector<TopTable>& tables, size_t limit) {
  NameTable names;
  for (const TopTable& table : tables) {
    for (const TopRow& row : table.rows) names.id(row.name);
  }
  const size_t all = names.names().size();
  for (TopTable& table : tables) {
    std::vector<TopRow> rows(limit == 0 ? all : std::min(limit, all));
    for (TopRow& row : table.rows) {
      if (const size_t place = names.id(row.name); place < rows.size()) rows[place] = std::move(row);
    }
    for (size_t i = 0; i < rows.size(); ++i) rows[i].name = names.names()[i];
    table.rows = std::move(rows);
    table.all_rows = all;
  }
}

}  // namespace wick
