#include "analysis/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace wick {
namespace {

// In a program that is always busy, one row's gain is the others' loss. This puts the gain first.
constexpr double rank_of_a_loss = 0.8;

int64_t rounded(double value) { return std::llround(std::clamp(value, -9e18, 9e18)); }

const Estimate& compared(const DiffSide::Row& row, const Comparison& comparison) {
  return comparison.with_callees ? row.total : row.self;
}

Judge judge_of(const DiffSide& base, const DiffSide& now, const DiffTable& table,
               const Comparison& comparison) {
  Judge judge{base.sum(), now.sum(), table.scale * table.contention, table.scaling == Scaling::total};
  for (const DiffSide* const side : {&base, &now}) {
    for (const DiffSide::Row& row : side->rows())
      judge.all_rows += static_cast<double>(compared(row, comparison).amount);
  }
  return judge;
}

void set_scale(DiffTable& table, const DiffSide& base, const DiffSide& now, Scaling scaling) {
  const std::string& metric = now.metric().name();
  const int64_t base_length = base.recorded().count();
  const int64_t now_length = now.recorded().count();
  const double overall = quotient(now.sum().amount, base.sum().amount);
  // Memory in use is a level, which does not grow with time. Each of another tool's profiles holds all of it.
  const bool is_level = metric.starts_with("inuse_");
  const bool is_rate = base_length > 0 && now_length > 0 && !is_level;
  table.scaling = scaling == Scaling::duration && !is_rate ? Scaling::none : scaling;
  if (table.scaling == Scaling::none && is_level && now.summary().spans.empty() &&
      base.summary().profiles != now.summary().profiles) {
    table.scaling = Scaling::snapshots;
    table.scale =
        quotient(static_cast<int64_t>(now.summary().profiles), static_cast<int64_t>(base.summary().profiles));
  }
  if (table.scaling == Scaling::total) table.scale = overall;
  if (table.scaling != Scaling::duration) return;
  table.scale = quotient(now_length, base_length);
  if (is_waiting_time(metric) || metric == "wall") return;
  // A program with time to spare gets its work done all the same, so this explains no more than did change.
  const double change = overall / table.scale;
  table.contention =
      std::clamp(now.cpu_share() / base.cpu_share(), std::min(1.0, change), std::max(1.0, change));
}

}  // namespace

Result<DiffTable> compare(const DiffSide& base, const DiffSide& now, const Comparison& comparison) {
  WICK_CHECK(base.metric().check_found());
  WICK_CHECK(now.metric().check_found());
  if (base.metric().unit() != now.metric().unit()) {
    return fail(
        fmt::format("the metric {} is in {} in the baseline, and in {} after it", quote(now.metric().name()),
                    quote(base.metric().unit()), quote(now.metric().unit())),
        "compare profiles of one tool");
  }
  DiffTable table;
  set_scale(table, base, now, comparison.scaling);
  table.judge = judge_of(base, now, table, comparison);
  const auto row_of = [&](const Estimate& before, const Estimate& after) {
    const int64_t scaled =
        table.scale == 1 ? before.amount : rounded(static_cast<double>(before.amount) * table.scale);
    const auto delta = std::clamp<__int128_t>(__int128_t{after.amount} - scaled, INT64_MIN, INT64_MAX);
    return DiffRow{
        {}, scaled, after.amount, static_cast<int64_t>(delta), table.judge.has_changed(before, after)};
  };
  table.sum = row_of(base.sum(), now.sum());

  absl::flat_hash_map<std::string_view, std::pair<DiffSide::Row, DiffSide::Row>> pairs;
  for (size_t id = 0; id < base.rows().size(); ++id) pairs[base.names().names()[id]].first = base.rows()[id];
  for (size_t id = 0; id < now.rows().size(); ++id) pairs[now.names().names()[id]].second = now.rows()[id];
  for (const auto& [name, sides] : pairs) {
    const auto& [before, after] = sides;
    DiffRow row = row_of(compared(before, comparison), compared(after, comparison));
    row.name = name;
    row.total = std::max(rounded(static_cast<double>(before.total.amount) * table.scale), after.total.amount);
    if (before.last_stack == 0) row.presence = Presence::appeared;
    if (after.last_stack == 0) row.presence = Presence::vanished;
    if (row.base != 0 || row.now != 0 || row.presence != Presence::both) table.rows.push_back(std::move(row));
  }
  std::ranges::sort(table.rows, {}, [&table](const DiffRow& row) {
    const double change = static_cast<double>(row.now) - static_cast<double>(row.base) * table.contention;
    return std::tuple(!row.is_significant, change > 0 ? -change : change * rank_of_a_loss, -row.total,
                      std::string_view(row.name));
  });
  return table;
}

}  // namespace wick
