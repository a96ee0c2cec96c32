#include "analysis/reports/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "profile/schema.h"

namespace wick {
namespace {

// In a program that is always busy, one row's gain is the others' loss. This puts the gain first.
constexpr double kRankOfALoss = 0.8;

int64_t rounded(double value) { return std::llround(std::clamp(value, -9e18, 9e18)); }

const Estimate& compared(const DiffSide::Row& row, const Comparison& comparison) {
  return comparison.with_callees ? row.total : row.self;
}

Scaling by_rate(const DiffSide& base, const DiffSide& now, ScaleReason reason) {
  if (base.recorded().count() <= 0 || now.recorded().count() <= 0)
    return {ScaledBy::kNone, ScaleReason::kNoDuration};
  Scaling scaling{ScaledBy::kDuration, reason, quotient(now.recorded().count(), base.recorded().count())};
  if (column_spec(now.metric().name()).subject == Subject::kWaiting) return scaling;
  // A program with time to spare gets its work done all the same, so this explains no more than did change.
  const double change = quotient(now.sum().amount, base.sum().amount) / scaling.factor;
  scaling.contention =
      std::clamp(now.cpu_share() / base.cpu_share(), std::min(1.0, change), std::max(1.0, change));
  return scaling;
}

Scaling choose_scaling(const DiffSide& base, const DiffSide& now, ScaleOption option) {
  if (option == ScaleOption::kShares)
    return {ScaledBy::kTotal, ScaleReason::kAsked, quotient(now.sum().amount, base.sum().amount)};
  if (is_level(now.metric().name())) return {ScaledBy::kNone, ScaleReason::kLevel};
  if (option == ScaleOption::kNone) return {ScaledBy::kNone, ScaleReason::kAsked};
  if (option == ScaleOption::kTime) return by_rate(base, now, ScaleReason::kAsked);
  // A recording that does not say is taken for the like of what it is compared with.
  const bool has_run = base.has_known_run() || now.has_known_run();
  if (base.runs() == 0 || now.runs() == 0)
    return by_rate(base, now, has_run ? ScaleReason::kMixed : ScaleReason::kStretches);
  if (!has_run) return by_rate(base, now, ScaleReason::kUnknown);
  return {base.runs() == now.runs() ? ScaledBy::kNone : ScaledBy::kRuns, ScaleReason::kRuns,
          quotient(now.runs(), base.runs())};
}

Evidence evidence_for(const Scaling& scaling) {
  if (scaling.by == ScaledBy::kTotal) return Evidence::kShare;
  if (scaling.reason == ScaleReason::kLevel) return Evidence::kLevel;
  return scaling.by == ScaledBy::kDuration ? Evidence::kRate : Evidence::kAmount;
}

Judge judge_of(const DiffSide& base, const DiffSide& now, const Scaling& scaling,
               const Comparison& comparison) {
  Judge judge{base.sum(), now.sum(), scaling.factor * scaling.contention, evidence_for(scaling)};
  for (const DiffSide* const side : {&base, &now}) {
    for (const DiffSide::Row& row : side->rows())
      judge.all_rows += static_cast<double>(compared(row, comparison).amount);
  }
  return judge;
}

}  // namespace

Result<ScaleOption> parse_scale_option(std::string_view text) {
  const auto* const found = std::ranges::find(kScaleOptions, text);
  if (found == kScaleOptions.end()) return fail("unknown scale " + quote(text), "give auto, time or none");
  return static_cast<ScaleOption>(found - kScaleOptions.begin());
}

Result<DiffTable> compare(const DiffSide& base, const DiffSide& now, const Comparison& comparison) {
  WICK_CHECK(base.metric().check_found());
  WICK_CHECK(now.metric().check_found());
  if (base.metric().unit() != now.metric().unit()) {
    return fail(
        fmt::format("the metric {} is in {} in the baseline, and in {} after it", quote(now.metric().name()),
                    quote(base.metric().unit()), quote(now.metric().unit())),
        "compare profiles that were made by the same tool");
  }
  const Scaling scaling = choose_scaling(base, now, comparison.scale);
  DiffTable table{scaling, judge_of(base, now, scaling, comparison)};
  const auto row_of = [&](const Estimate& before, const Estimate& after) {
    const int64_t scaled =
        scaling.factor == 1 ? before.amount : rounded(static_cast<double>(before.amount) * scaling.factor);
    const auto delta = std::clamp<__int128_t>(__int128_t{after.amount} - scaled, INT64_MIN, INT64_MAX);
    return DiffRow{
        {}, scaled, after.amount, static_cast<int64_t>(delta), table.judge.has_changed(before, after)};
  };
  table.sum = row_of(base.sum(), now.sum());

  absl::flat_hash_map<std::string_view, std::pair<DiffSide::Row, DiffSide::Row>> pairs;
  table.renames = moved_lambdas(base.names(), now.names());
  for (size_t id = 0; id < base.rows().size(); ++id) {
    const std::string& name = base.names().names()[id];
    const auto moved = table.renames.find(name);
    pairs[moved == table.renames.end() ? name : moved->second].first = base.rows()[id];
  }
  for (size_t id = 0; id < now.rows().size(); ++id) pairs[now.names().names()[id]].second = now.rows()[id];
  for (const auto& [name, sides] : pairs) {
    const auto& [before, after] = sides;
    DiffRow row = row_of(compared(before, comparison), compared(after, comparison));
    row.name = name;
    row.total =
        std::max(rounded(static_cast<double>(before.total.amount) * scaling.factor), after.total.amount);
    if (before.last_stack == 0) row.presence = Presence::kAppeared;
    if (after.last_stack == 0) row.presence = Presence::kVanished;
    if (row.base != 0 || row.now != 0 || row.presence != Presence::kBoth)
      table.rows.push_back(std::move(row));
  }
  std::ranges::sort(table.rows, {}, [&scaling](const DiffRow& row) {
    const double change = static_cast<double>(row.now) - static_cast<double>(row.base) * scaling.contention;
    return std::tuple(!row.is_significant, change > 0 ? -change : change * kRankOfALoss, -row.total,
                      std::string_view(row.name));
  });
  return table;
}

}  // namespace wick
