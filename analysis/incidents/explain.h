// What was wrong in a range, against the time before it. docs/reference/explain.md has the rules.
//
// It reads twice: the range and its past for what stands out, and a few seconds of each such symptom for its
// cause. Filters choose the symptoms, and a cause can be anywhere.
#pragma once

#include "analysis/incidents/finding.h"
#include "analysis/incidents/processes.h"

namespace wick {

inline constexpr size_t kUsualFindings = 5;

struct FindingTable {
  std::vector<Finding> findings;  // The worst first.
  std::vector<Process> sizes;     // Those that findings name, and the largest others, with the range's sizes.
  size_t all = 0;                 // Before the limit.
  std::chrono::nanoseconds past{};
  bool has_several_hosts = false;
  bool has_samples = false;
  std::vector<std::string> notes;  // What could not be looked at, in sentences.
  std::vector<std::shared_ptr<const NameTable>> names;
};

// With `rows` 0, all. The query's metric and its `no_parked` do not count.
Result<Report<FindingTable>> read_findings(Input input, size_t rows);

nlohmann::json findings_json(const Report<FindingTable>& report);

}  // namespace wick
