#include "symbolizer/unwind/cfi_rules.h"

#include <dwarf.h>
#include <fmt/core.h>

#include <algorithm>

#include "symbolizer/elf/section_contents.h"
#include "symbolizer/unwind/cfa_program.h"
#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/unwind_limits.h"

namespace wick {
namespace {

constexpr uint32_t kPltEntrySize = 16;
constexpr int64_t kSpInUcontext = 160;

struct PlacedFde {
  CodeRange code;
  uint32_t index;
};

// The FDEs that describe code in the file, sorted by offset and without overlap.
std::vector<PlacedFde> place(std::span<const Fde> fdes, std::span<const Segment> code) {
  std::vector<PlacedFde> placed;
  placed.reserve(fdes.size());
  for (uint32_t i = 0; i < fdes.size(); ++i) {
    const Segment* segment = code_segment(code, fdes[i].start);
    // Linkers leave the FDEs of discarded functions at address 0.
    if (segment == nullptr || fdes[i].start == ElfAddress{0}) continue;
    const uint64_t begin = raw(segment->to_offset(fdes[i].start));
    const uint64_t end = std::min(begin + fdes[i].size, raw(segment->offset) + segment->size);
    placed.push_back({{static_cast<uint32_t>(begin), static_cast<uint32_t>(end)}, i});
  }
  std::ranges::sort(placed, {},
                    [](const PlacedFde& fde) { return uint64_t{fde.code.begin} << 32 | fde.code.end; });
  for (size_t i = 1; i < placed.size(); ++i) {
    placed[i - 1].code.end = std::min(placed[i - 1].code.end, placed[i].code.begin);
  }
  return placed;
}

void append_plt(RuleMap& rules, CodeRange code, uint64_t address, const FrameState& state, uint8_t word_size,
                const auto& to_rule) {
  FrameState pushed = state;
  pushed.cfa.offset = static_cast<int64_t>(static_cast<uint64_t>(state.cfa.offset) + word_size);
  const wick_rule before_push = to_rule(state);
  const wick_rule after_push = to_rule(pushed);
  for (uint32_t at = code.begin; at < code.end && !rules.overflowed();) {
    const uint32_t within = (address + (at - code.begin)) % kPltEntrySize;
    const bool before = within < state.cfa.pushed_from;
    const uint32_t size = std::min((before ? state.cfa.pushed_from : kPltEntrySize) - within, code.end - at);
    rules.append({at, at + size}, before ? before_push : after_push);
    at += size;
  }
}

// Coroutine libraries also mark their stack switches as signal frames. The kernel's frame is told by a CFA
// that is read from a ucontext, or by the mark being all that the FDE says.
bool is_kernel_signal_frame(const Cfa& cfa, Bytes instructions) {
  return (cfa.kind == Cfa::Kind::kDeref && cfa.base == WICK_SP && cfa.offset == kSpInUcontext) ||
         std::ranges::all_of(instructions, [](uint8_t opcode) { return opcode == DW_CFA_nop; });
}

void append_fde(RuleMap& rules, const Architecture& architecture, const EhFrame& eh_frame, const Cie& cie,
                const FrameState& initial, const Fde& fde, CodeRange code) {
  const Bytes instructions = eh_frame.bytes.subspan(fde.instructions_position, fde.instructions_size);
  const bool holds_entry = raw(eh_frame.entry) - raw(fde.start) < fde.size;
  const auto to_rule = [&](const FrameState& state) {
    wick_rule rule = architecture.to_rule(state, cie.return_address_column);
    if (rule.kind == WICK_RULE_ROOT && !holds_entry) rule.flags = WICK_ROOT_BY_CLAIM;
    return rule;
  };
  CfaProgram program(architecture, cie, initial,
                     ByteReader(instructions, raw(eh_frame.address) + fde.instructions_position), fde.start);
  for (uint32_t at = code.begin; at < code.end;) {
    const CodeRange row{at,
                        at + static_cast<uint32_t>(std::min<uint64_t>(program.next_row(), code.end - at))};
    const FrameState& state = program.state();
    if (at == code.begin && cie.signal_frame && !eh_frame.is_32_bit &&
        is_kernel_signal_frame(state.cfa, instructions)) {
      return rules.append(code, {.kind = WICK_RULE_SIGNAL});
    }
    // Linux 7's 32-bit vDSO leaves out the byte at which a return address is looked up.
    if (at == code.begin && at > 0 && cie.signal_frame && to_rule(state).kind == WICK_RULE_SIGNAL) {
      wick_rule planted = to_rule(state);
      planted.flags = WICK_PLANTED;
      rules.append({at - 1, at}, planted);
    }
    if (state.cfa.kind == Cfa::Kind::kPlt) {
      append_plt(rules, row, raw(fde.start) + (at - code.begin), state, architecture.word_size, to_rule);
    } else {
      rules.append(row, to_rule(state));
    }
    at = row.end;
  }
}

Result<> check_limits(std::span<const Segment> code) {
  if (code.size() > unwind_limits::kCodeSegments) {
    return fail(fmt::format("the file has more than {} executable segments", unwind_limits::kCodeSegments));
  }
  for (const Segment& segment : code) {
    if (raw(segment.offset) + segment.size > unwind_limits::kCodeEnd) {
      return fail("the file has code beyond its first 4 GiB");
    }
  }
  return {};
}

}  // namespace

Result<RuleMap> read_cfi_rules(const EhFrame& eh_frame, std::span<const Segment> code,
                               const Architecture& architecture) {
  WICK_CHECK(check_limits(code));
  const FrameRecords records = WICK_TRY(read_frame_records(eh_frame));
  std::vector<FrameState> initial(records.cies.size());
  std::ranges::transform(records.cies, initial.begin(),
                         [&](const Cie& cie) { return initial_state(architecture, cie); });

  RuleMap rules;
  // A compiler rarely fits a row into fewer than 4 bytes.
  rules.reserve(std::min(eh_frame.bytes.size() / 4, unwind_limits::kRows));
  for (const PlacedFde& placed : place(records.fdes, code)) {
    const Fde& fde = records.fdes[placed.index];
    append_fde(rules, architecture, eh_frame, records.cies[fde.cie], initial[fde.cie], fde, placed.code);
    if (rules.overflowed()) return fail(fmt::format(".eh_frame has more than {} rows", unwind_limits::kRows));
  }
  return rules;
}

std::vector<RuleRange> read_debug_frame_rules(const ElfFile& file, std::span<const Segment> code,
                                              const Architecture& architecture) {
  const Result<SectionContents> section = read_section(file, ".debug_frame");
  if (!section) return {};
  return read_cfi_rules({.bytes = section->bytes,
                         .is_debug_frame = true,
                         .entry = entry_of(file),
                         .is_32_bit = file.is_i386()},
                        code, architecture)
      .value_or(RuleMap())
      .ranges();
}

}  // namespace wick
