#include "symbolizer/symbols/dwarf_unit.h"

#include <dwarf.h>

namespace wick {
namespace {

constexpr int kMaxNesting = 512;
constexpr unsigned kCallDiscriminator = 0x2136;  // DW_AT_GNU_discriminator, which older headers lack.

std::optional<Dwarf_Word> number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, name, &attribute), &value) != 0) return std::nullopt;
  return value;
}

std::string_view folder_of(Dwarf_Die& unit) {
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
  return folder != nullptr ? folder : "";
}

}  // namespace

bool add_code_ranges(Dwarf_Die& entry, std::span<const Segment> segments, size_t number,
                     std::vector<NumberedRange>& ranges, const std::optional<SplitUnit>& split) {
  const size_t before = ranges.size();
  const std::optional<ptrdiff_t> list = split ? split->range_list_of(entry) : std::nullopt;
  Dwarf_Addr base = list ? split->base_address : 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = list.value_or(0); (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
    // libdw takes an offset of 0 as a fresh start, and forgets the base.
    if (list == 0 && base == 0) {
      start += split->base_address;
      end += split->base_address;
    }
    if (start > 1 && start < end && code_segment(segments, ElfAddress{start}) != nullptr) {
      ranges.push_back({start, end, static_cast<uint32_t>(number)});
    }
  }
  return ranges.size() > before;
}

DwarfUnit::DwarfUnit(const DwarfImage& image, Dwarf_Die root, std::optional<SplitUnit> split,
                     std::span<const Segment> segments)
    : root_(root),
      split_(std::move(split)),
      segments_(segments),
      lines_(image, number_of(root, DW_AT_stmt_list), folder_of(root)) {
  index_functions();
}

void DwarfUnit::index_functions() {
  std::vector<NumberedRange> ranges;
  functions_.clear();
  collect_functions(split_ ? split_->root : root_, 0, ranges);
  function_index_ = RangeIndex(std::move(ranges));
}

void DwarfUnit::collect_functions(Dwarf_Die& parent, int depth, std::vector<NumberedRange>& ranges) {
  Dwarf_Die entry;
  if (depth > kMaxNesting || dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram && add_code_ranges(entry, segments_, functions_.size(), ranges, split_)) {
      functions_.push_back(entry);
    }
    if (nested_too_ || tag == DW_TAG_namespace || tag == DW_TAG_module) {
      collect_functions(entry, depth + 1, ranges);
    }
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

const DwarfUnit::InlinedCalls& DwarfUnit::calls_in(uint32_t function) {
  const auto [place, is_new] = calls_.try_emplace(functions_[function].addr);
  if (is_new) {
    std::vector<NumberedRange> ranges;
    collect_calls(functions_[function], std::nullopt, 0, place->second.calls, ranges);
    place->second.index = RangeIndex(std::move(ranges));
  }
  return place->second;
}

void DwarfUnit::collect_calls(Dwarf_Die& parent, std::optional<uint32_t> caller, int depth,
                              std::vector<InlinedCall>& calls, std::vector<NumberedRange>& ranges) {
  Dwarf_Die entry;
  if (depth > kMaxNesting || dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_inlined_subroutine) {
      const auto number = static_cast<uint32_t>(calls.size());
      add_code_ranges(entry, segments_, number, ranges, split_);
      calls.push_back({entry, caller});
      collect_calls(entry, number, depth + 1, calls, ranges);
    } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) {
      collect_calls(entry, caller, depth + 1, calls, ranges);
    }
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

std::vector<SourceFrame> DwarfUnit::frames_at(ElfAddress address, std::string_view public_name,
                                              DwarfNames& names) {
  std::optional<uint32_t> function = function_index_.find(address);
  if (!function && !nested_too_) {
    nested_too_ = true;
    index_functions();
    function = function_index_.find(address);
  }

  // The place in the source: first that of the instruction, then that of each call on the way out.
  const std::optional<LineRow> row = lines_.find(address);
  std::optional<uint64_t> file = row ? std::optional(row->file) : std::nullopt;
  uint32_t line = row ? row->line : 0;
  uint32_t discriminator = row ? row->discriminator : 0;
  std::vector<SourceFrame> frames;
  const auto add_frame = [&](SourceFrame frame) {
    frame.file = file ? lines_.path(*file) : "";
    frame.line = line;
    frame.discriminator = discriminator;
    frames.push_back(std::move(frame));
  };
  if (!function) {
    add_frame({});
    return frames;
  }

  const InlinedCalls& inlined = calls_in(*function);
  for (std::optional<uint32_t> number = inlined.index.find(address); number;) {
    Dwarf_Die call = inlined.calls[*number].entry;
    number = inlined.calls[*number].caller;
    // A call has no name when the dwz file is missing.
    if (const SourceFrame& callee = names.describe(call); !callee.function.empty()) {
      add_frame(callee);
      // Equal names prove nothing: with line tables only, they have no scopes.
      if (!public_name.empty() && declaration_of(call).addr == declaration_of(functions_[*function]).addr)
        frames.back().function = public_name;
    }
    file = number_of(call, DW_AT_call_file);
    line = static_cast<uint32_t>(number_of(call, DW_AT_call_line).value_or(0));
    discriminator = static_cast<uint32_t>(number_of(call, kCallDiscriminator).value_or(0));
  }
  add_frame(names.describe(functions_[*function]));
  return frames;
}

}  // namespace wick
