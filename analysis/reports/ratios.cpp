#include "analysis/reports/ratios.h"

#include <algorithm>

#include "profile/saturate.h"

namespace wick {

void RatioSums::add(const RatioSums& other) {
  for (size_t i = 0; i < sides_.size(); ++i) {
    for (const size_t side : {0, 1}) sides_[i][side] = saturating_add(sides_[i][side], other.sides_[i][side]);
  }
}

std::optional<double> RatioSums::value(size_t ratio) const {
  const auto [numerator, denominator] = sides_[ratio];
  if (denominator == 0) return std::nullopt;
  return static_cast<double>(numerator) / static_cast<double>(denominator);
}

RatioColumns::RatioColumns(const Profile& profile) {
  const auto index_of = [&profile](std::string_view name) -> size_t {
    return std::ranges::find(profile.columns, name, &Column::name) - profile.columns.begin();
  };
  for (size_t i = 0; i < kKnownRatios.size(); ++i) {
    const Ratio& ratio = kKnownRatios[i];
    const size_t numerator = index_of(ratio.numerator);
    const size_t denominator = std::min(index_of(ratio.denominators[0]), index_of(ratio.denominators[1]));
    if (std::max(numerator, denominator) < profile.columns.size()) columns_[i] = {numerator, denominator};
  }
}

RatioSums RatioColumns::read(std::span<const int64_t> values) const {
  RatioSums sums;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (const auto& at = columns_[i]) sums.sides_[i] = {values[(*at)[0]], values[(*at)[1]]};
  }
  return sums;
}

}  // namespace wick
