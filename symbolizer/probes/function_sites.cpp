#include "symbolizer/probes/function_sites.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "symbolizer/symbols/frame_ranges.h"
#include "symbolizer/symbols/plt.h"
#include "symbolizer/symbols/section_list.h"
#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/x86_64/instruction.h"

namespace wick {
namespace {

constexpr uint32_t kMaxPartBytes = uint32_t{1} << 20;
constexpr size_t kMaxSearchedBytes = size_t{64} << 20;

struct Jump {
  uint32_t from = 0;
  uint64_t to = 0;
};

// The ways out of one function's instructions.
struct Exits {
  std::vector<uint32_t> returns;
  std::vector<Jump> jumps;  // All direct ones, and branches.
};

#ifdef __aarch64__

// `code` lies at that file offset. Nothing unless it is instructions from end to end.
std::optional<Exits> find_exits(std::span<const uint8_t> code, uint32_t offset) {
  if (code.size() % 4 != 0) return std::nullopt;
  Exits exits;
  for (uint32_t at = 0; at < code.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &code[at], sizeof(word));
    const auto add_target = [&](int lowest_bit, int bits) {
      const int64_t words = static_cast<int32_t>(word << (32 - lowest_bit - bits)) >> (32 - bits);
      exits.jumps.push_back({offset + at, static_cast<uint64_t>(offset + at + 4 * words)});
    };
    if ((word & 0xfffffbff) == 0xd65f0bff) return std::nullopt;  // The kernel cannot probe retaa and retab.
    if ((word & 0xfffffc1f) == 0xd65f0000) exits.returns.push_back(offset + at);
    if ((word & 0xfc000000) == 0x14000000) add_target(0, 26);  // b
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
      add_target(5, 19);                                       // b.cond, cbz
    if ((word & 0x7e000000) == 0x36000000) add_target(5, 14);  // tbz
  }
  return exits;
}

std::optional<uint32_t> find_emulated_entry(std::span<const uint8_t> /*code*/) { return std::nullopt; }

#else

std::optional<Exits> find_exits(std::span<const uint8_t> code, uint32_t offset) {
  using Flow = Instruction::Flow;
  Exits exits;
  for (uint32_t at = offset; at < offset + code.size();) {
    const std::optional<Instruction> instruction = decode_instruction(code.subspan(at - offset), at);
    if (!instruction) return std::nullopt;
    if (instruction->flow == Flow::kReturn) exits.returns.push_back(at);
    if ((instruction->flow == Flow::kJump || instruction->flow == Flow::kBranch) && instruction->target)
      exits.jumps.push_back({at, static_cast<uint64_t>(*instruction->target)});
    at = instruction->end;
  }
  return exits;
}

// The kernel emulates a few instructions under a uprobe, and single-steps the rest at several times the cost.
// Returns how far into a function one of the first kind lies, if nothing before it changes a register.
std::optional<uint32_t> find_emulated_entry(std::span<const uint8_t> code) {
  constexpr size_t kEnoughBytes = 16;
  if (code.size() < kEnoughBytes) return std::nullopt;
  uint32_t at = std::memcmp(code.data(), "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;     // endbr64
  if (code[at] == 0x48 && code[at + 1] == 0x85 && code[at + 2] >= 0xc0) at += 3;  // test of two registers
  const bool is_push = (code[at + (code[at] == 0x41 ? 1 : 0)] & 0xf8) == 0x50;
  const bool is_branch = code[at] >> 4 == 7 || (code[at] == 0x0f && code[at + 1] >> 4 == 8);
  return is_push || is_branch || code[at] == 0xe9 || code[at] == 0xeb ? std::optional(at) : std::nullopt;
}

#endif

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
