#include "analysis/reports/judge.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace wick {
namespace {

// The chance that sampling alone gets any row of a table marked.
constexpr double kFalseAlarmRate = 0.01;

// The factor by which all rows may change alike, with the machine's speed or load, and none be marked.
constexpr double kMostDrift = 1.25;

// The share of the total by which a row must change. Light functions differ between runs of one program by
// more than sampling explains, with its layout in memory and the state of the caches.
constexpr double kLeastChange = 0.005;

// The change of a run's total beyond which the shares of the rows that moved the other way say nothing.
constexpr double kLeastShift = 0.05;

// One side of a comparison: so many draws of this size.
struct Draws {
  double count = 0;
  double size = 0;
};

// By how many standard deviations `after` lies above `factor` times `before`, or below it if negative. From
// the likelihood ratio, which unlike a difference of sums still holds for a handful of draws.
// Given their sum, the second count is binomial.
double deviations(Draws before, Draws after, double factor) {
  const double all = before.count + after.count;
  const double expected = all * factor * before.size / (factor * before.size + after.size);
  if (!(expected > 0 && expected < all)) return 0;
  // Half a draw nearer, since counts are whole.
  const double excess = after.count - expected;
  if (std::abs(excess) <= 0.5) return 0;
  const double seen = after.count - std::copysign(0.5, excess);
  const double ratio =
      seen * std::log(seen / expected) + (all - seen) * std::log((all - seen) / (all - expected));
  return std::copysign(std::sqrt(2 * std::max(0.0, ratio)), excess);
}

// The chance of at least so many standard deviations, in either direction.
double chance_of(double deviations) { return std::erfc(std::abs(deviations) / std::numbers::sqrt2); }

// A row without a draw could have had one of the size that is usual on its side.
Draws draws(const Estimate& row, const Estimate& side, const Estimate& other_side) {
  const double size = row.draw_size(side.draw_size(other_side.draw_size(1)));
  return {std::max(0.0, static_cast<double>(row.amount) / size), size};
}

}  // namespace

double quotient(int64_t a, int64_t b) {
  return a > 0 && b > 0 ? static_cast<double>(a) / static_cast<double>(b) : 1;
}

bool Judge::has_changed(const Estimate& base, const Estimate& now) const {
  Draws before = draws(base, base_sum, now_sum);
  Draws after = draws(now, now_sum, base_sum);
  const double both = static_cast<double>(base.amount) + static_cast<double>(now.amount);
  const double share = both / (static_cast<double>(base_sum.amount) + static_cast<double>(now_sum.amount));
  const double overall = quotient(now_sum.amount, base_sum.amount);
  const bool by_share_alone = evidence == Evidence::kShare;
  const double sign = std::copysign(1.0, deviations(before, after, by_share_alone ? overall : expected));
  Draws& larger = sign > 0 ? after : before;
  const double allowance = kLeastChange * static_cast<double>((sign > 0 ? now_sum : base_sum).amount);
  larger.count = std::max(0.0, larger.count - allowance / larger.size);
  // Each row gets its share of the false alarms, so a long tail does not blunt the test of a heavy row.
  const auto exceeds = [&](double factor, double sharpening = 1) {
    const double found = sharpening * sign * deviations(before, after, factor);
    return found > 0 && chance_of(found) < kFalseAlarmRate * both / all_rows;
  };
  // A row is part of the total, which leaves it less room to differ from it.
  const bool share_changed = share < 1 && exceeds(overall, 1 / std::sqrt(1 - share));
  if (by_share_alone) return share_changed;
  if (!exceeds(expected)) return false;
  if (evidence == Evidence::kLevel) return true;
  // When one function makes a run longer, every other loses share, whatever it did itself.
  const bool is_outweighed = evidence == Evidence::kAmount && sign * (1 - overall / expected) > kLeastShift;
  return (share_changed && !is_outweighed) || exceeds(expected * std::pow(kMostDrift, sign));
}

}  // namespace wick
