#include "symbolizer/symbols/frame_ranges.h"

#include <algorithm>

#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/inferred_functions.h"

namespace wick {

FrameRanges::FrameRanges(const ElfFile& file) {
  const FrameRecords records = read_frame_records(find_eh_frame(file)).value_or(FrameRecords());
  ranges_.reserve(records.fdes.size());
  for (const Fde& fde : records.fdes) {
    // Linkers leave the records of discarded functions at address 0.
    if (fde.start != ElfAddress{0} && code_segment(file.segments(), fde.start) != nullptr)
      ranges_.push_back({fde.start, fde.size, records.cies[fde.cie].signal_frame});
  }
  uint64_t described = 0;
  uint64_t all = 0;
  for (const FrameRange& range : ranges_) described += range.size;
  for (const Segment& segment : file.code_segments()) all += segment.size;
  // Inferring takes as long as compiling the unwind table, which a few start-up functions are not worth.
  for (const CodeRange function : described < all / 2 ? infer_functions(file) : std::vector<CodeRange>()) {
    const FileOffset start{function.begin};
    if (const Segment* segment = code_segment(file.segments(), start))
      ranges_.push_back({segment->to_address(start), function.size()});
  }
  std::ranges::sort(ranges_, {}, &FrameRange::start);
}

std::optional<FrameRange> FrameRanges::find(ElfAddress address) const {
  const auto after = std::ranges::upper_bound(ranges_, address, {}, &FrameRange::start);
  if (after == ranges_.begin()) return std::nullopt;
  const FrameRange& range = *std::prev(after);
  return raw(address) - raw(range.start) < range.size ? std::optional(range) : std::nullopt;
}

}  // namespace wick
