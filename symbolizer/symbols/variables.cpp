#include "symbolizer/symbols/variables.h"

#include <ranges>

#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/section_list.h"

namespace wick {

Variables::Variables(const ElfFile& symbols) {
  std::vector<NumberedRange> ranges;
  for_each_symbol(symbols, [&](const GElf_Sym& symbol, std::string_view name) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_value + symbol.st_size <= symbol.st_value)
      return;
    ranges.push_back(
        {symbol.st_value, symbol.st_value + symbol.st_size, static_cast<uint32_t>(ranges.size())});
    starts_and_names_.emplace_back(symbol.st_value, name);
  });
  index_ = RangeIndex(std::move(ranges));
}

Symbolized Variables::find(std::span<const Segment> segments, FileOffset offset) const {
  for (const Segment& segment : segments | std::views::reverse) {
    if (segment.executable || offset < segment.offset) continue;
    const ElfAddress address = segment.to_address(offset);
    const std::optional<uint32_t> number = index_.find(address);
    if (!number) break;
    const auto& [start, name] = starts_and_names_[*number];
    return {raw(address) - start, {{.function = demangle(name)}}};
  }
  return {};
}

}  // namespace wick
