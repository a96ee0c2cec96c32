// Self and total by function, module or label, from a section of a summary. It takes a step for each call of
// the section's tree, however many stacks pass through it.
#pragma once

#include "analysis/query/summed_rows.h"
#include "analysis/reports/frames.h"
#include "analysis/reports/ratios.h"
#include "analysis/reports/stalls_lengths.h"
#include "profile/noise.h"

namespace wick {

// Whether summaries have the frames in this detail.
constexpr bool is_summarized(Detail detail) {
  return detail == Detail::kFunction || detail == Detail::kModule;
}

struct SummedNames {
  struct Sum {
    std::string_view name;
    Estimate self;
    Estimate total;
    int64_t kernel = 0;  // Of `total`.
  };

  std::vector<Sum> sums;
  std::vector<RatioSums> ratios;  // Of `self`, for each of those. Empty without counters.
  // The whole parked stalls in each total, and how many there are in all.
  absl::flat_hash_map<uint32_t, StallLengths> stalls;
  int64_t stall_count = 0;

  std::shared_ptr<const SummedRows> section;  // The names lie in one of these two.
  NameTable labels;
};

// It is complete once the section has told its listeners. `by` is as for Top. Only if it
// `is_compared` do the totals have their variances, and the names are then as compared_function() has them.
// A rough section gives no frames.
std::shared_ptr<const SummedNames> add_up_names(const std::shared_ptr<SummedRows>& section,
                                                const std::string& metric, const std::string& by,
                                                bool is_compared = false);

}  // namespace wick
