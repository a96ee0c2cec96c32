// What a time range leaves of each row of one profile. The shares of adjacent ranges add up exactly.
//
// A row with a fine time is spread evenly over its stretch. Any other is spread evenly over its seconds, and
// within a second over the part that its profile covers. A second that the range cuts becomes a row of its
// own, still without a fine time, so that the estimate can be told from the rest. A level is not divided
// within a second. web/ui/offline/range_cut.ts has the same rules.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "analysis/query/query.h"
#include "profile/stalls.h"

namespace wick {

class RangeCut {
 public:
  struct Part {
    Sample sample;
    std::vector<int64_t> values;
  };

  RangeCut(const TimeRange& range, const Profile& profile);

  // Up to three, which are valid until the next call. A row without a time stays whole, and a stall keeps its
  // times.
  std::span<Part> parts_of(size_t row);

  // Where the range has only part of a merged file's minute or hour. CPU time tells such a row from a long
  // wait, whose share of the range is exact.
  [[nodiscard]] std::vector<Episode> averaged() const;

 private:
  bool cut_fine(size_t row, Part& part) const;
  bool cut_coarse(size_t row, TimeSpan seconds, Part& part) const;
  void take_share(size_t row, TimeSpan span, Part& part) const;

  const TimeRange& range_;
  const Profile& profile_;
  TimeSpan covered_;
  StallRows stalls_;
  std::vector<bool> is_level_;  // By column.
  std::array<Part, 3> parts_;
};

// For a filtered profile that is saved: cuts the times of its stalls as well, and labels them as at the ends
// of a window.
void cut_stalls(const TimeRange& range, Profile& profile);

}  // namespace wick
