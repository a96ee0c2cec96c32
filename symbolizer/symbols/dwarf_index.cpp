#include "symbolizer/symbols/dwarf_index.h"

#include <dwarf.h>

#include <algorithm>

namespace wick {

DwarfIndex::DwarfIndex(DwarfImage image, std::optional<DwarfImage> shared, std::span<const Segment> segments)
    : shared_(std::move(shared)), image_(std::move(image)), segments_(segments) {
  if (shared_) dwarf_setalt(image_.handle(), shared_->handle());
  std::vector<NumberedRange> ranges;
  Dwarf_Die root;
  uint8_t type = 0;
  // Asking for the sub-entry would make libdw search the disk for .dwo files.
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(image_.handle(), unit, &unit, nullptr, &type, &root, nullptr) == 0;) {
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    if (add_code_ranges(root, segments_, units_.size(), ranges)) units_.push_back({root, nullptr});
  }
  // Each unit that has a copy of an inline function may claim the one copy that the linker kept, the first.
  std::ranges::reverse(units_);
  for (NumberedRange& range : ranges) range.number = static_cast<uint32_t>(units_.size()) - 1 - range.number;
  index_ = RangeIndex(std::move(ranges));
}

std::vector<SourceFrame> DwarfIndex::frames_at(ElfAddress address) {
  const std::optional<uint32_t> number = index_.find(address);
  if (!number) return {};
  Unit& unit = units_[*number];
  if (!unit.parsed) unit.parsed = std::make_unique<DwarfUnit>(unit.root, segments_);
  return unit.parsed->frames_at(address, names_);
}

}  // namespace wick
