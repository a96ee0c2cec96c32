// Finds the summary that answers a query for a file of one source. One that is missing, damaged or stale is
// simply not found, so that the file is read. For the reader's thread, which asks in the order of time.
#pragma once

#include <map>

#include "analysis/query/needs.h"
#include "analysis/query/read_cache.h"
#include "analysis/query/source.h"
#include "analysis/query/summed_rows.h"

namespace wick {

// Whether summaries have what these filters and this analysis need.
// `metric` is the query's, as far as it is known.
bool summaries_can_answer(const Query& query, const std::string& metric, const Needs& needs);

struct SummarizedPart {
  std::shared_ptr<const LoadedSummary> summary;
  size_t file = 0;
};

class SummaryFinder {
 public:
  // All must outlive it. The cache may be null.
  SummaryFinder(const ProfileSource& source, const Query& query, const Needs& needs, ReadCache* cache)
      : source_(source), query_(query), needs_(needs), cache_(cache) {}

  // With the files that the query will read.
  void begin(std::span<const StoredProfile> files);

  // Needs::step_for() of those files, or 0 if it is not whole minutes. No summary has a say in it.
  [[nodiscard]] std::chrono::nanoseconds step() const { return step_; }

  std::optional<SummarizedPart> find(const StoredProfile& file);

 private:
  struct Candidate {
    StoredSummary stored;
    std::shared_ptr<const LoadedSummary> loaded;
    bool was_tried = false;
  };

  [[nodiscard]] std::optional<size_t> place_in(const SummaryHead& head, const StoredProfile& file) const;
  [[nodiscard]] std::vector<SummarySection> sections_of(const SummaryHead& head) const;
  Result<std::shared_ptr<const LoadedSummary>> load(const StoredSummary& stored);
  void list();

  const ProfileSource& source_;
  const Query& query_;
  const Needs& needs_;
  ReadCache* cache_;
  std::vector<StoredProfile> files_;
  std::chrono::nanoseconds span_{};
  std::chrono::nanoseconds step_{};
  std::map<std::string, Candidate> candidates_;  // By name, and so by time.
  WallTime day_;
  size_t listings_ = 0;
};

}  // namespace wick
