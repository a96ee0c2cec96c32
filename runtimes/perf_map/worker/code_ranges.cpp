#include "runtimes/perf_map/worker/code_ranges.h"

#include <algorithm>
#include <vector>

namespace wick {

void CodeRanges::add(const CodeRecord& record) {
  if (record.end <= record.start) return;
  if (const CodeRecord* across_end = find(record.end))
    ranges_.try_emplace(record.end, CodeRecord(*across_end));
  const auto next = ranges_.erase(ranges_.lower_bound(record.start), ranges_.lower_bound(record.end));
  if (next != ranges_.begin()) {
    CodeRecord& before = std::prev(next)->second;
    before.end = std::min(before.end, record.start);
  }
  ranges_.emplace_hint(next, record.start, record);
  if (ranges_.size() > kMaxRanges) forget_older_half();
}

const CodeRecord* CodeRanges::find(uint64_t address) const {
  const auto after = ranges_.upper_bound(address);
  if (after == ranges_.begin()) return nullptr;
  const CodeRecord& record = std::prev(after)->second;
  return address < record.end ? &record : nullptr;
}

void CodeRanges::forget_older_half() {
  std::vector<uint32_t> places;
  places.reserve(ranges_.size());
  for (const auto& [first, record] : ranges_) places.push_back(record.place);
  const auto median = places.begin() + std::ssize(places) / 2;
  std::ranges::nth_element(places, median);
  absl::erase_if(ranges_, [&](const auto& range) { return range.second.place <= *median; });
}

}  // namespace wick
