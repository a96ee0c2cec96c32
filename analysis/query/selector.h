// Applies a query to profiles as they are read, and notes first what its filters would hide: whether a
// profile is a whole run of a command, and which snapshots it has.
#pragma once

#include <optional>

#include "analysis/query/filter.h"
#include "analysis/query/snapshots.h"

namespace wick {

struct Selected {
  Profile profile;
  bool is_window = false;  // One of the daemon's files.
  bool is_in_range = false;
  int64_t parked = 0;  // As for Filter::apply().

  // Between the two steps.
  bool is_whole = false;
  std::optional<uint32_t> runs;
};

class Selector {
 public:
  static Result<Selector> compile(const Query& query);

  // The slow step. May be called on several threads.
  [[nodiscard]] Selected begin(Profile profile, bool is_stored, bool counts_parked) const;

  // For the profiles in range, in order.
  Readings finish(Selected& selected);

 private:
  Selector(Filter processes, Filter all, bool has_labels)
      : processes_(std::move(processes)), all_(std::move(all)), readings_(has_labels) {}

  // Times and labels choose among snapshots. A filter of stacks only looks into the latest: a leak that has
  // been fixed must not come back with --focus.
  Filter processes_;
  Filter all_;
  ReadingFinder readings_;
};

}  // namespace wick
