#include "symbolizer/worker/code_facts.h"

#include <absl/container/flat_hash_map.h>
#include <libelf.h>

#include <algorithm>
#include <cstring>

#include "symbolizer/symbols/file_symbolizer.h"

namespace wick {
namespace {

// Symbols may lie inside one another, but not many deep.
constexpr size_t kMostNested = 16;

// "parse" for gcc's "parse.cold" and clang's "parse.cold.1".
std::string_view without_cold(std::string_view symbol) {
  const size_t suffix = symbol.rfind(".cold");
  if (suffix == std::string_view::npos) return symbol;
  const std::string_view rest = symbol.substr(suffix + std::string_view(".cold").size());
  return rest.find_first_not_of(".0123456789") == std::string_view::npos ? symbol.substr(0, suffix) : symbol;
}

void add_namesakes(const SymbolTable& symbols, std::vector<FunctionBounds>& functions) {
  absl::flat_hash_map<std::string_view, FunctionBounds> by_name;
  for (const FunctionBounds& function : functions) {
    if (!function.symbol.empty()) by_name.try_emplace(function.symbol);
  }
  for (const NumberedRange& range : symbols.ranges()) {
    const std::string_view name = symbols.name(range.number);
    const auto wanted = by_name.find(without_cold(name));
    if (wanted == by_name.end()) continue;
    std::vector<NumberedRange>& ranges = wanted->first == name ? wanted->second.hot : wanted->second.cold;
    if (ranges.size() < kMaxNamesakes) ranges.push_back(range);
  }
  for (FunctionBounds& function : functions) {
    const auto namesakes = by_name.find(function.symbol);
    if (namesakes == by_name.end() || namesakes->second.cold.empty()) continue;
    function.hot = namesakes->second.hot;
    function.cold = namesakes->second.cold;
  }
}

}  // namespace

ElfFacts describe_elf(const ElfFile& file, const std::string& kernel_release) {
  const std::optional<Section> text = file.section(".text");
  ElfFacts facts{file.build_id(), file.code_segments(), file.machine()};
  facts.has_code =
      std::ranges::any_of(facts.segments, &Segment::size) && (text || !file.section(".debug_info"));
  facts.text_address = text ? raw(text->address) : 0;
  facts.is_of_release =
      !kernel_release.empty() && as_text(file.section(".rodata").value_or(Section()).bytes)
                                         .find("Linux version " + kernel_release + " ") != std::string::npos;
  return facts;
}

std::vector<FunctionBounds> find_bounds(FileSymbolizer& file, std::span<const uint64_t> addresses) {
  const SymbolTable& symbols = file.symbols();
  std::vector<FunctionBounds> functions;
  for (const uint64_t address : addresses) {
    FunctionBounds& function = functions.emplace_back();
    if (const std::optional<NumberedRange> range = range_at(symbols.ranges(), address)) {
      function = {*range, std::string(without_cold(symbols.name(range->number)))};
    } else if (const std::optional<FrameRange> frame = file.range_without_symbol(ElfAddress{address})) {
      function.range = {raw(frame->start), raw(frame->start) + frame->size};
    }
  }
  add_namesakes(symbols, functions);
  return functions;
}

std::string loaded_bytes(const ElfFile& file, ElfAddress address, size_t size) {
  std::string bytes(as_text(file.bytes_at(address)).substr(0, size));
  if (bytes.size() < sizeof(uint64_t)) return bytes;
  const uint32_t relative = file.machine() == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
  const std::span<const uint8_t> table = file.section(".rela.dyn").value_or(Section()).bytes;
  for (size_t at = 0; at + sizeof(Elf64_Rela) <= table.size(); at += sizeof(Elf64_Rela)) {
    Elf64_Rela relocation{};
    std::memcpy(&relocation, &table[at], sizeof(relocation));
    const uint64_t place = relocation.r_offset - raw(address);
    if (ELF64_R_TYPE(relocation.r_info) == relative && place <= bytes.size() - sizeof(uint64_t))
      std::memcpy(&bytes[place], &relocation.r_addend, sizeof(uint64_t));
  }
  return bytes;
}

std::optional<NumberedRange> range_at(const std::vector<NumberedRange>& ranges, uint64_t address) {
  auto after = std::ranges::upper_bound(ranges, address, {}, &NumberedRange::start);
  for (size_t i = 0; i < kMostNested && after != ranges.begin(); ++i) {
    if ((--after)->end > address) return *after;
  }
  return std::nullopt;
}

}  // namespace wick
