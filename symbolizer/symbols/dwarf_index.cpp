#include "symbolizer/symbols/dwarf_index.h"

#include <dwarf.h>

#include <algorithm>

namespace wick {

DwarfIndex::DwarfIndex(DwarfImage image, std::optional<DwarfImage> shared, SplitDwarf split,
                       std::span<const Segment> segments)
    : shared_(std::move(shared)), image_(std::move(image)), split_(std::move(split)), segments_(segments) {
  if (shared_) dwarf_setalt(image_.handle(), shared_->handle());
  std::vector<NumberedRange> ranges;
  Dwarf_Die root;
  uint8_t type = 0;
  // Asking for the sub-entry would make libdw search the disk for .dwo files.
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(image_.handle(), unit, &unit, nullptr, &type, &root, nullptr) == 0;) {
    // In DWARF 4, libdw takes a skeleton with children for the other half.
    if (type != DW_UT_compile && type != DW_UT_skeleton && type != DW_UT_split_compile) continue;
    if (add_code_ranges(root, segments_, units_.size(), ranges))
      units_.push_back(
          {root, type == DW_UT_skeleton || dwarf_hasattr(&root, DW_AT_GNU_dwo_id) != 0, nullptr});
  }
  // Each unit that has a copy of an inline function may claim the one copy that the linker kept, the first.
  std::ranges::reverse(units_);
  for (NumberedRange& range : ranges) range.number = static_cast<uint32_t>(units_.size()) - 1 - range.number;
  index_ = RangeIndex(std::move(ranges));
}

std::vector<SourceFrame> DwarfIndex::frames_at(ElfAddress address, std::string_view public_name) {
  const std::optional<uint32_t> number = index_.find(address);
  if (!number) return {};
  Unit& unit = units_[*number];
  if (!unit.parsed) {
    unit.parsed = std::make_unique<DwarfUnit>(
        image_, unit.root, unit.is_skeleton ? split_.find(image_, unit.root) : std::nullopt, segments_);
  }
  return unit.parsed->frames_at(address, public_name, names_);
}

}  // namespace wick
