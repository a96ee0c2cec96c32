#include "analysis/incidents/rises.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr size_t kMostRises = 3;
constexpr auto kApart = 30s;

nanoseconds sum(Amounts amounts) { return std::reduce(amounts.begin(), amounts.end()); }

nanoseconds times(nanoseconds amount, double factor) { return duration_cast<nanoseconds>(amount * factor); }

// The cells that have the most above `level`, taken together. None if no cell is above it.
Rise best_stretch(Amounts amounts, nanoseconds level) {
  Rise best;
  nanoseconds most{};
  nanoseconds above{};
  for (size_t first = 0, i = 0; i < amounts.size(); ++i) {
    above += amounts[i] - level;
    if (above <= 0ns) {
      above = 0ns;
      first = i + 1;
    } else if (above > most) {
      most = above;
      best = {.first = first, .end = i + 1};
    }
  }
  return best;
}

// Whether the past has had `rate` in each cell for as long as the rise on two other occasions, or for half of
// its length. Times that are less than kApart from each other are one occasion.
bool is_habit(Amounts past, const Rise& rise, nanoseconds rate, nanoseconds step) {
  if (past.empty()) return false;
  const ptrdiff_t width =
      std::clamp<ptrdiff_t>(std::ssize(past) / 3, 1, static_cast<ptrdiff_t>(rise.end - rise.first));
  const ptrdiff_t apart = std::max<ptrdiff_t>(kApart / step, 1);
  std::vector<std::pair<ptrdiff_t, ptrdiff_t>> occasions;  // Where their first and last stretches end.
  nanoseconds amount = sum(past.first(width - 1));
  for (ptrdiff_t end = width; end <= std::ssize(past); ++end) {
    amount += past[end - 1];
    if (amount >= rate * width) {
      if (occasions.empty() || end - occasions.back().second > apart) occasions.emplace_back(end, end);
      occasions.back().second = end;
    }
    amount -= past[end - width];
  }
  ptrdiff_t length = 0;
  for (const auto& [first, last] : occasions) length += std::max<ptrdiff_t>(last - first - width + 2, 1);
  const bool is_under_way =
      !occasions.empty() &&
      std::ssize(past) - occasions.back().second + static_cast<ptrdiff_t>(rise.first) < apart;
  return std::ssize(occasions) - (is_under_way ? 1 : 0) >= 2 || 2 * length > std::ssize(past) - 2 * width + 2;
}

}  // namespace

double chance_factor(nanoseconds range) { return std::sqrt(std::max<double>(range / 60.0s, 1)); }

nanoseconds usual_amount(Amounts past, nanoseconds step) {
  if (past.empty()) return {};
  const size_t parts = std::clamp<size_t>(step * past.size() / std::max<nanoseconds>(step, 10s), 1, 15);
  std::vector<nanoseconds> means;
  for (size_t part = 0; part < parts; ++part) {
    const size_t first = part * past.size() / parts;
    const size_t cells = (part + 1) * past.size() / parts - first;
    means.push_back(sum(past.subspan(first, cells)) / static_cast<int64_t>(cells));
  }
  std::ranges::sort(means);
  return means[(parts - 1) / 2];
}

std::vector<Rise> find_rises(Amounts range, Amounts past, nanoseconds step, const RiseRule& rule) {
  const nanoseconds usual = usual_amount(past, step);
  const nanoseconds least = times(rule.least, chance_factor(step * range.size()));
  std::vector<nanoseconds> rest(range.begin(), range.end());
  std::vector<Rise> rises;
  for (size_t tries = 0; tries < kMostRises; ++tries) {
    Rise rise = best_stretch(rest, times(usual, rule.factor) + times(step, rule.least_rate));
    const std::span<nanoseconds> cells = std::span(rest).subspan(rise.first, rise.end - rise.first);
    rise.amount = sum(cells);
    rise.usual = usual * std::ssize(cells);
    if (cells.empty() || rise.amount - rise.usual < least) break;
    rise.peak = rise.first + (std::ranges::max_element(cells) - cells.begin());
    if (!is_habit(past, rise, times(rise.amount / std::ssize(cells), 1 / rule.factor), step))
      rises.push_back(rise);
    std::ranges::fill(cells, -rise.amount);
  }
  return rises;
}

}  // namespace wick
