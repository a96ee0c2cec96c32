// How much of a difference between two profiles sampling alone can explain.
//
// A value is taken as the sum of independent draws. Their sizes differ with the rate, the threshold and the
// kind of profile, so sums carry their variance, and are compared as counts of draws of their average size.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "profile/schema.h"

namespace wick {

// The metrics that a comparison can take from summaries.
inline constexpr std::array<std::string_view, 5> kComparedMetrics{
    kColumns.cpu, kColumns.runqueue, kColumns.blocked, kColumns.off_cpu, kColumns.wall};

struct Estimate {
  int64_t amount = 0;
  double variance = 0;

  void add(const Estimate& other);
  // The average size of a draw, or `otherwise` if there was none.
  [[nodiscard]] double draw_size(double otherwise) const;
};

// Before a filter: how heavy the rows of a resampled file are is a matter of all of them.
void note_least_draws(Profile& profile);

// The variance of each sample's weight in the metric.
std::vector<double> sampling_variances(const Profile& profile, std::string_view metric,
                                       std::span<const int64_t> weights);

}  // namespace wick
