// Turns the rows of a summary into the profiles that an analysis asked for with its Needs.
#pragma once

#include "analysis/query/needs.h"
#include "analysis/query/summed_rows.h"

namespace wick {

struct SummedProfiles {
  // Files that follow each other without a gap, and are alike.
  struct Run {
    Profile profile;
    std::optional<Profile> processes;  // If the analysis has steps, and they are not in `profile`.
    int64_t parked = 0;                // As for Filter::apply().
  };
  std::vector<Run> runs;
  std::vector<Profile> stalls;  // For Needs::stalls.
};

// `step` is SummaryFinder::step(). On any thread.
Result<SummedProfiles> read_summed(const SummaryChoice& choice, const Needs& needs, const Filter& filter,
                                   std::chrono::nanoseconds step);

}  // namespace wick
