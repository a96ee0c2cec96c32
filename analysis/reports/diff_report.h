// Reads the two sides of a diff, and compares them.
#pragma once

#include "analysis/reports/diff.h"
#include "analysis/reports/diff_tree.h"
#include "analysis/reports/report.h"

namespace wick {

struct DiffRequest {
  Input base;
  Input now;
  bool base_is_the_stretch_before = false;  // Then its start is left open, until `now` has been read.
  std::string by = "function";
  Comparison comparison;
  size_t rows = 0;  // To show. 0 is all of them.
};

struct DiffReport {
  ReportHeader base;
  ReportHeader now;
  std::chrono::nanoseconds base_length{};
  std::chrono::nanoseconds now_length{};
  DiffTable table;
  size_t shown = 0;
};

// Gets each profile after the table has, with the name of the metric.
using DiffObserver = std::function<Result<>(bool is_base, const std::string& metric, const Profile&)>;

// If there is a tree, it gets both sides from the same reading.
Result<DiffReport> read_diff(const DiffRequest& request, const DiffObserver& observe = nullptr,
                             DiffTree* calls = nullptr);
nlohmann::json diff_json(const DiffReport& report, const std::string& by);

// The heaviest first.
std::vector<std::string> names_with(Presence presence, const DiffTable& table);

}  // namespace wick
