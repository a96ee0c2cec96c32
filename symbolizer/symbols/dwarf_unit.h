// One compilation unit's functions, inlined calls and lines.
//
// Work is done when an address needs it and then kept: the list of functions at the unit's first address, and
// a function's tree of inlined calls at that function's first address.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbolizer/symbols/dwarf_names.h"
#include "symbolizer/symbols/line_table.h"
#include "symbolizer/symbols/range_index.h"
#include "symbolizer/symbols/source_frame.h"
#include "symbolizer/symbols/split_dwarf.h"

namespace wick {

// Adds the ranges of `entry` that lie in code. Those of functions that the linker dropped stay behind in the
// DWARF, moved to address 0, 1 or -1. False if there was none to add. `split` is the unit that `entry` is in,
// if that is a split one.
bool add_code_ranges(Dwarf_Die& entry, std::span<const Segment> segments, size_t number,
                     std::vector<NumberedRange>& ranges,
                     const std::optional<SplitUnit>& split = std::nullopt);

class DwarfUnit {
 public:
  // `image`, which holds `root`, and `segments` must outlive the unit.
  DwarfUnit(const DwarfImage& image, Dwarf_Die root, std::optional<SplitUnit> split,
            std::span<const Segment> segments);

  // The innermost inlined call first. The last frame is the function that holds the code; it has no name
  // where the unit has lines only, as in assembly. Where that function is inlined in itself, as gcc does with
  // a part that it has split off, the call gets `public_name`, unless that is empty.
  std::vector<SourceFrame> frames_at(ElfAddress address, std::string_view public_name, DwarfNames& names);

 private:
  struct InlinedCall {
    Dwarf_Die entry;
    std::optional<uint32_t> caller;  // Nothing: the function itself.
  };
  struct InlinedCalls {
    std::vector<InlinedCall> calls;  // Callers before callees.
    RangeIndex index;
  };

  void index_functions();
  void collect_functions(Dwarf_Die& parent, int depth, std::vector<NumberedRange>& ranges);
  const InlinedCalls& calls_in(uint32_t function);
  void collect_calls(Dwarf_Die& parent, std::optional<uint32_t> caller, int depth,
                     std::vector<InlinedCall>& calls, std::vector<NumberedRange>& ranges);

  Dwarf_Die root_;
  std::optional<SplitUnit> split_;  // With it, root_ is a skeleton and gives only files and lines.
  std::span<const Segment> segments_;
  // Whether functions_ includes those declared inside types and other functions. Finding them means reading
  // every entry, so it waits for an address that is in no other function.
  bool nested_too_ = false;
  LineTable lines_;
  std::vector<Dwarf_Die> functions_;
  RangeIndex function_index_;
  std::unordered_map<const void*, InlinedCalls> calls_;  // By the function's Dwarf_Die::addr.
};

}  // namespace wick
