// `wick diff`: what changed between two files or two time ranges.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "analysis/reports/diff.h"
#include "base/result.h"
#include "cli/common/report_header.h"
#include "cli/reports/diff_inputs.h"

namespace wick {

struct DiffOptions {
  DiffInputs inputs;
  std::string by = "function";
  Comparison comparison;
  size_t rows = 20;  // 0 is all of them.
  OutputStyle style;
};

Result<> run_diff(const DiffOptions& options);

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

Result<DiffReport> read_diff(const DiffOptions& options, const DiffObserver& observe = nullptr);
nlohmann::json diff_json(const DiffReport& report, const std::string& by);

}  // namespace wick
