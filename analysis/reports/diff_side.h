// One side of a comparison: the rows of any number of profiles, each with its sampling noise.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/query/needs.h"
#include "analysis/reports/compared_names.h"
#include "analysis/reports/summary.h"
#include "base/result.h"
#include "profile/metric.h"
#include "profile/noise.h"

namespace wick {

class DiffSide {
 public:
  struct Row {
    Estimate self;
    Estimate total;
    uint64_t last_stack = 0;  // The last stack that counted towards `total`.
  };

  // `by` is as for Top.
  DiffSide(std::string metric, std::string by) : metric_(std::move(metric)), by_(std::move(by)) {}

  [[nodiscard]] std::optional<Needs> needs();
  Result<> add(const Profile& profile);

  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] const Summary& summary() const { return summary_; }
  [[nodiscard]] std::chrono::nanoseconds recorded() const { return recorded_.length(); }
  // How many whole runs of a command it may be, or 0 if any profile is something else.
  [[nodiscard]] int64_t runs() const { return has_stretch_ ? 0 : runs_; }
  [[nodiscard]] bool has_known_run() const { return has_known_run_ && !has_stretch_; }
  [[nodiscard]] const Estimate& sum() const { return sum_; }
  [[nodiscard]] const NameTable& names() const { return names_.table(); }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }  // By id in names().

  // Of the time that threads could have run, the share in which they had a CPU. 1 where that is not known.
  [[nodiscard]] double cpu_share() const;

 private:
  void credit(std::span<const uint32_t> frames, const Estimate& estimate);

  Metric metric_;
  std::string by_;
  Summary summary_;
  RecordedTime recorded_;
  int64_t runs_ = 0;
  bool has_stretch_ = false;
  bool has_known_run_ = false;
  Estimate sum_;
  double running_ = 0;
  double runnable_ = 0;
  ComparedNames names_;
  std::vector<Row> rows_;
  uint64_t stacks_ = 0;
};

}  // namespace wick
