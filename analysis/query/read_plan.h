// The one place that chooses which of a source's files a query reads. It remembers the times that it left
// out, so that a query which finds nothing can say what range there is. For one query, on its thread.
#pragma once

#include <functional>
#include <optional>

#include "analysis/query/summary_finder.h"

namespace wick {

struct FetchedFile {
  std::string path;
  Result<std::string> bytes;
  bool is_stored = true;  // A daemon wrote it.
  bool is_open_window = false;
  std::string key;  // Of a stored file, for the cache.
  // Either of these stands in for its bytes.
  std::optional<SummarizedPart> summarized;
  std::shared_ptr<const Result<Profile>> decoded;
  size_t number = 0;  // Among the source's `files`.
  size_t files = 0;
};

class ReadPlan {
 public:
  // A wait that was still too short to be a stall when its window closed lies in the next, from its start. So
  // the files that begin this soon after a range are read too.
  static constexpr std::chrono::seconds kMostOverhang{2};

  explicit ReadPlan(const TimeRange& range, ReadCache* cache = nullptr) : range_(range), cache_(cache) {}

  // The files that the query needs: whole ones, which may reach beyond its range.
  Result<ProfileSource::Listing> choose(const ProfileSource& source);

  // Reads those in order, with each window once however the files are merged meanwhile. An hour's
  // compressed bytes are in memory at a time.
  Result<> fetch(const ProfileSource& source, const std::function<Result<>(FetchedFile)>& take,
                 SummaryFinder* summaries = nullptr);

  // For a profile that turned out to lie outside the range, and for a source that listed only the range.
  void note_outside(WallTime start, std::chrono::nanoseconds duration);
  Result<> note_all_outside(const ProfileSource& source);

  void report_outside(const std::function<void(const Error&)>& warn) const;

 private:
  struct Span {
    WallTime start;
    WallTime end;
  };

  FetchedFile fetch_one(const ProfileSource& source, const StoredProfile& file, SummaryFinder* summaries);

  TimeRange range_;
  ReadCache* cache_;
  std::optional<Span> before_;
  std::optional<Span> after_;
  bool has_timeless_ = false;
};

}  // namespace wick
