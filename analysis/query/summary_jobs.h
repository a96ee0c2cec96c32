// Gathers the files that summaries answer for into few jobs. Their profiles come in order with the other
// files. Their stacks need no order, so each summary's are added up once.
#pragma once

#include "analysis/query/decode_ahead.h"
#include "analysis/query/selector.h"
#include "analysis/query/summary_finder.h"
#include "profile/metric.h"

namespace wick {

class SummaryJobs {
 public:
  using Take = std::function<Result<>(Selected&)>;

  // All must outlive it. The metric is the reader's, which the first profile settles.
  SummaryJobs(const Input& input, const Filter& filter, DecodeAhead& ahead, const Metric& metric, Take take)
      : input_(input), filter_(filter), ahead_(ahead), metric_(metric), take_(std::move(take)) {}

  Result<> add(const SummarizedPart& part, std::chrono::nanoseconds step);
  // Before a file that is read itself.
  Result<> interrupt();
  // At the end of a source.
  Result<> finish();

  // As for SummedRows, of the jobs that have finished.
  [[nodiscard]] bool has_folded() const { return has_folded_; }

 private:
  Result<> add_up_stacks(const SummaryChoice& choice, SummarySection section);

  const Input& input_;
  const Filter& filter_;
  DecodeAhead& ahead_;
  const Metric& metric_;
  Take take_;
  std::chrono::nanoseconds step_{};
  SummaryChoice next_;
  uint64_t next_bytes_ = 0;  // Of its files.
  WallTime day_;
  std::vector<SummaryChoice> of_day_;
  bool has_folded_ = false;
};

}  // namespace wick
