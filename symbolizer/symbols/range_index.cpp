#include "symbolizer/symbols/range_index.h"

#include <algorithm>

namespace wick {

RangeIndex::RangeIndex(std::vector<NumberedRange> ranges) : ranges_(std::move(ranges)) {
  if (!std::ranges::is_sorted(ranges_, {}, &NumberedRange::start)) {
    std::ranges::sort(ranges_, {}, &NumberedRange::start);
  }
  ranges_.shrink_to_fit();
  reach_.reserve(ranges_.size());
  for (const NumberedRange& range : ranges_) {
    reach_.push_back(reach_.empty() ? range.end : std::max(reach_.back(), range.end));
  }
}

std::optional<uint32_t> RangeIndex::find(ElfAddress address) const {
  std::optional<uint32_t> highest;
  size_t i = std::ranges::upper_bound(ranges_, raw(address), {}, &NumberedRange::start) - ranges_.begin();
  for (; i > 0 && reach_[i - 1] > raw(address); --i) {
    const NumberedRange& range = ranges_[i - 1];
    if (range.end > raw(address)) highest = std::max(highest.value_or(0), range.number);
  }
  return highest;
}

}  // namespace wick
