#include "symbolizer/probes/function_sites.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "symbolizer/probes/exits.h"
#include "symbolizer/symbols/frame_ranges.h"
#include "symbolizer/symbols/plt.h"
#include "symbolizer/symbols/section_list.h"
#include "symbolizer/unwind/architecture.h"

namespace wick {
namespace {

constexpr uint32_t kMaxPartBytes = uint32_t{1} << 20;
constexpr size_t kMaxSearchedBytes = size_t{64} << 20;

// The function that holds a file offset, by .eh_frame.
std::optional<CodeRange> part_at(const ElfFile& file, const FrameRanges& ranges, uint64_t offset) {
  const Segment* segment = code_segment(file.segments(), FileOffset{offset});
  const auto range = segment == nullptr ? std::nullopt : ranges.find(segment->to_address(FileOffset{offset}));
  if (!range || range->size > kMaxPartBytes || !segment->holds(range->start)) return std::nullopt;
  const uint64_t begin = raw(segment->to_offset(range->start));
  const uint64_t end = begin + range->size;
  if (end > UINT32_MAX || !segment->holds(FileOffset{end - 1})) return std::nullopt;
  return CodeRange{static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
}

// Pairs of a name's number and a file offset.
std::set<std::pair<uint32_t, uint32_t>> find_entries(const ElfFile& file,
                                                     std::span<const std::string> names) {
  absl::flat_hash_map<std::string_view, uint32_t> numbers;
  for (uint32_t i = 0; i < names.size(); ++i) numbers.emplace(names[i], i);
  std::set<std::pair<uint32_t, uint32_t>> entries;
  for_each_symbol(file, [&](const GElf_Sym& symbol, std::string_view name) {
    const auto number = numbers.find(name);
    const Segment* segment = code_segment(file.segments(), ElfAddress{symbol.st_value});
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || number == numbers.end() || segment == nullptr) return;
    const uint64_t offset = raw(segment->to_offset(ElfAddress{symbol.st_value}));
    if (offset <= UINT32_MAX && entries.size() < kMaxFoundFunctions) entries.emplace(number->second, offset);
  });
  return entries;
}

bool has_mark(const ElfFile& file, std::string_view name) {
  if (name.starts_with('.')) return file.section(name).has_value();
  const auto constants = name.starts_with('"') ? file.section(".rodata") : std::nullopt;
  return constants && ::memmem(constants->bytes.data(), std::min(constants->bytes.size(), kMaxSearchedBytes),
                               name.data() + 1, name.size() - 1) != nullptr;
}

class Follower {
 public:
  explicit Follower(const ElfFile& file) : file_(file), ranges_(file), symbols_(file) {}

  bool follow(FunctionSites& function) const {
    for (std::vector<Jump> jumps{{0, function.entry}}; !jumps.empty();) {
      const Jump jump = jumps.back();
      jumps.pop_back();
      if (std::ranges::any_of(function.parts, [&](CodeRange part) { return part.holds(jump.to); })) continue;
      if (const std::string_view name = stub_at(jump.to); name == "memset") {
        function.memsets.push_back(jump.from);
      } else if (!name.empty()) {
        // What another file defines has probes of its own, or the call is counted as lost.
        for (const auto& [number, entry] : find_entries(file_, std::array{std::string(name)})) {
          if (stub_at(entry).empty()) jumps.push_back({jump.from, entry});
        }
      } else if (const std::optional<CodeRange> part = part_at(file_, ranges_, jump.to)) {
        const std::optional<Exits> exits =
            find_exits(file_.bytes().subspan(part->begin, part->size()), part->begin);
        if (!exits) return false;
        function.parts.push_back(*part);
        std::ranges::copy(exits->returns, std::back_inserter(function.returns));
        std::ranges::copy(exits->jumps, std::back_inserter(jumps));
      }
      if (function.parts.size() > kMaxFunctionParts ||
          function.returns.size() + function.memsets.size() > kMaxReturns)
        return false;
    }
    return true;
  }

 private:
  [[nodiscard]] std::string_view stub_at(uint64_t offset) const {
    const Segment* segment = code_segment(file_.segments(), FileOffset{offset});
    return segment == nullptr ? "" : stubs_.target(segment->to_address(FileOffset{offset}));
  }

  const ElfFile& file_;
  FrameRanges ranges_;
  SymbolTable symbols_;
  PltStubs stubs_{file_, symbols_};
};

}  // namespace

std::vector<FunctionSites> find_functions(const ElfFile& file, std::span<const std::string> names) {
  if (file.machine() != kThisArchitecture.elf_machine) return {};
  std::vector<FunctionSites> functions;
  for (uint32_t name = 0; name < names.size(); ++name) {
    if (has_mark(file, names[name])) functions.push_back({.name = name});
  }
  const auto entries = find_entries(file, names);
  if (entries.empty()) return functions;
  const Follower follower(file);
  for (const auto& [name, entry] : entries) {
    if (functions.size() == kMaxFoundFunctions) break;
    const std::optional<uint32_t> emulated = find_emulated_entry(file.bytes().subspan(entry));
    const FunctionSites bare{name, entry + emulated.value_or(0), !emulated};
    if (!follower.follow(functions.emplace_back(bare))) functions.back() = bare;
  }
  return functions;
}

}  // namespace wick
