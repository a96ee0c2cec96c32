// Makes one summary of several, or of a part of one.
#pragma once

#include "summaries/summary_file.h"

namespace wick {

struct MergedSummary {
  const SummaryHead* head = nullptr;
  ReadSummary read;
  std::vector<size_t> files;  // Those to take. No other input may give one of the same name.
};

// The inputs have the same columns. `go_on` is asked often, and false fails with ECANCELED.
Result<std::string> merge_summaries(std::span<const MergedSummary> inputs,
                                    const std::function<bool()>& go_on);

// About the memory that an input adds to a merge.
size_t merge_memory(const SummaryHead& head);

}  // namespace wick
