#include "analysis/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace wick {
namespace {

// The chance that sampling alone gets any row of a table marked.
constexpr double false_alarm_rate = 0.01;

// The factor by which all rows may change alike, with the machine's speed or load, and none be marked.
constexpr double most_drift = 1.25;

// The share of the total by which a row must change. Light functions differ between runs of one program by
// more than sampling explains, with its layout in memory and the state of the caches.
constexpr double least_change = 0.005;

// In a program that is always busy, one row's gain is the others' loss. This puts the gain first.
constexpr double rank_of_a_loss = 0.8;

int64_t rounded(double value) { return std::llround(std::clamp(value, -9e18, 9e18)); }

double quotient(int64_t a, int64_t b) {
  return a > 0 && b > 0 ? static_cast<double>(a) / static_cast<double>(b) : 1;
}

const Estimate& compared(const DiffSide::Row& row, const Comparison& comparison) {
  return comparison.with_callees ? row.total : row.self;
}

class Judge {
 public:
  Judge(const DiffSide& base, const DiffSide& now, const DiffTable& table, const Comparison& comparison)
      : base_(base.sum()),
        now_(now.sum()),
        expected_(table.scale * table.contention),
        by_share_alone_(table.scaling == Scaling::total) {
    for (const DiffSide* const side : {&base, &now}) {
      for (const DiffSide::Row& row : side->rows())
        all_rows_ += static_cast<double>(compared(row, comparison).amount);
    }
  }

  [[nodiscard]] bool has_changed(const Estimate& base, const Estimate& now) const {
    Draws before = draws(base, base_, now_);
    Draws after = draws(now, now_, base_);
    const double both = static_cast<double>(base.amount) + static_cast<double>(now.amount);
    const double share = both / (static_cast<double>(base_.amount) + static_cast<double>(now_.amount));
    const double overall = quotient(now_.amount, base_.amount);
    const double sign = std::copysign(1.0, deviations(before, after, by_share_alone_ ? overall : expected_));
    Draws& larger = sign > 0 ? after : before;
    const double allowance = least_change * static_cast<double>((sign > 0 ? now_ : base_).amount);
    larger.count = std::max(0.0, larger.count - allowance / larger.size);
    // Each row gets its share of the false alarms, so a long tail does not blunt the test of a heavy row.
    const auto exceeds = [&](double factor, double sharpening = 1) {
      const double found = sharpening * sign * deviations(before, after, factor);
      return found > 0 && chance_of(found) < false_alarm_rate * both / all_rows_;
    };
    // A row is part of the total, which leaves it less room to differ from it.
    const bool share_changed = share < 1 && exceeds(overall, 1 / std::sqrt(1 - share));
    if (by_share_alone_) return share_changed;
    return exceeds(expected_) && (share_changed || exceeds(expected_ * std::pow(most_drift, sign)));
  }

 private:
  // A row without a draw could have had one of the size that is usual on its side.
  static Draws draws(const Estimate& row, const Estimate& side, const Estimate& other_side) {
    const double size = row.draw_size(side.draw_size(other_side.draw_size(1)));
    return {std::max(0.0, static_cast<double>(row.amount) / size), size};
  }

  Estimate base_;
  Estimate now_;
  double expected_;
  bool by_share_alone_;
  double all_rows_ = 0;
};

void set_scale(DiffTable& table, const DiffSide& base, const DiffSide& now, Scaling scaling) {
  const std::string& metric = now.metric().name();
  const int64_t base_length = base.recorded().count();
  const int64_t now_length = now.recorded().count();
  const double overall = quotient(now.sum().amount, base.sum().amount);
  // Memory in use is a level, which does not grow with time. Each profile holds all of it.
  const bool is_level = metric.starts_with("inuse_");
  const bool is_rate = base_length > 0 && now_length > 0 && !is_level;
  table.scaling = scaling == Scaling::duration && !is_rate ? Scaling::none : scaling;
  if (table.scaling == Scaling::none && is_level && base.summary().profiles != now.summary().profiles) {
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
  const Judge judge(base, now, table, comparison);
  const auto row_of = [&](const Estimate& before, const Estimate& after) {
    const int64_t scaled =
        table.scale == 1 ? before.amount : rounded(static_cast<double>(before.amount) * table.scale);
    const auto delta = std::clamp<__int128_t>(__int128_t{after.amount} - scaled, INT64_MIN, INT64_MAX);
    return DiffRow{{}, scaled, after.amount, static_cast<int64_t>(delta), judge.has_changed(before, after)};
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
