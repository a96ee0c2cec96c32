// Chooses the next step for the summaries of one day, from names and sizes alone.
//
// New files are summarized a few at a time, and summaries of similar length are merged six at a time. So a
// row is rewritten about three times on its day, and a query of that day opens about ten summaries. A day
// that no longer changes becomes one, or as few as the memory of a merge allows.
#pragma once

#include "summaries/folder.h"

namespace wick {

struct KnownSummary {
  StoredSummary stored;
  SummaryHead head;          // Without the files' facts.
  WallTime checked;          // When all of it was last read.
  std::vector<size_t> live;  // Its files that are still stored, and that no other summary stands for.
};

struct SummaryRules {
  WallTime now;
  size_t memory = 0;
  bool is_settled = false;   // No more files are expected on this day.
  bool is_last_run = false;  // No other may follow.
};

// How many of the first of these files to summarize now.
size_t plan_batch(std::span<const StoredProfile> lacking, const SummaryRules& rules);

// Whether it is time that it lost the rows of files that have gone.
bool is_stale(const KnownSummary& summary, const SummaryRules& rules);

// The indexes of those to merge, or of one that is stale.
std::vector<size_t> plan_summary_merge(std::span<const KnownSummary> summaries, const SummaryRules& rules);

}  // namespace wick
