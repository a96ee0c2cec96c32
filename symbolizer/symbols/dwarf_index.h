// From an address to lines and inlined calls, across a file's compilation units.
//
// Units are found by the ranges in their own root entries. libdw's look-up by address needs .debug_aranges,
// which clang does not write.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "symbolizer/symbols/dwarf_image.h"
#include "symbolizer/symbols/dwarf_unit.h"

namespace wick {

class DwarfIndex {
 public:
  // `shared` is the dwz file, if there is one. `segments` are the program's, and must outlive the index.
  DwarfIndex(DwarfImage image, std::optional<DwarfImage> shared, SplitDwarf split,
             std::span<const Segment> segments);

  // As DwarfUnit::frames_at(). Empty if no unit holds the address.
  std::vector<SourceFrame> frames_at(ElfAddress address, std::string_view public_name);

  [[nodiscard]] const SplitDwarf& split() const { return split_; }

 private:
  struct Unit {
    Dwarf_Die root;
    bool is_skeleton = false;
    std::unique_ptr<DwarfUnit> parsed;
  };

  std::optional<DwarfImage> shared_;
  DwarfImage image_;
  SplitDwarf split_;
  std::span<const Segment> segments_;
  std::vector<Unit> units_;
  RangeIndex index_;
  DwarfNames names_;
};

}  // namespace wick
