#include "symbolizer/unwind/x86_64/fiber_roots.h"

#include <cstring>
#include <string_view>

namespace wick {
namespace {

using Flow = Instruction::Flow;

constexpr int kLongestExit = 12;  // In instructions.
constexpr size_t kMostRoots = 8;
constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";

// glibc's exit has CFI, which is wrong. It begins with `mov %rbx, %rsp`.
void add_described_exits(CodeMap& code, CodeRange section, std::vector<RuleRange>& exits) {
  constexpr std::string_view kTakeStack = "\x48\x89\xdc";
  const std::string_view text = as_text(code.bytes(section));
  for (size_t at = 0;;) {
    const void* const found = memmem(&text[at], text.size() - at, kTakeStack.data(), kTakeStack.size());
    if (found == nullptr) return;
    at = static_cast<const char*>(found) - text.data();
    const uint32_t start =
        section.begin + at - (text.substr(0, at).ends_with(kEndBranch) ? kEndBranch.size() : 0);
    ++at;
    if (start % 16 != 0) continue;
    if (const std::optional<RuleRange> exit = match_fiber_exit(code, start)) exits.push_back(*exit);
  }
}

// The target of the instruction at `offset`, if that is `opcode` and a 32-bit distance. Else -1.
int64_t relative_operand(const CodeMap& code, CodeRange segment, int64_t offset, std::string_view opcode) {
  const int64_t end = offset + std::ssize(opcode) + 4;
  if (!segment.holds(offset) || end > segment.end) return -1;
  const Bytes bytes = code.bytes({static_cast<uint32_t>(offset), static_cast<uint32_t>(end)});
  return as_text(bytes).starts_with(opcode) ? end + ByteReader(bytes.last(4)).read<int32_t>() : -1;
}

// Directly, or by way of a PLT.
void add_calls_through(const CodeMap& code, int64_t slot, CodeRange segment, std::vector<RuleRange>& roots) {
  const auto jumps_through_slot = [&](int64_t stub) {
    return relative_operand(code, segment, stub, "\xff\x25") == slot ||
           relative_operand(code, segment, stub, "\xf3\x0f\x1e\xfa\xff\x25") == slot ||
           relative_operand(code, segment, stub, "\xf3\x0f\x1e\xfa\xf2\xff\x25") == slot;
  };
  for (uint32_t at = segment.begin; at < segment.end; ++at) {
    if (relative_operand(code, segment, at, "\xff\x15") == slot) {
      roots.push_back({{at, at + 6}, {.kind = WICK_RULE_ROOT}});
    } else if (jumps_through_slot(relative_operand(code, segment, at, "\xe8"))) {
      roots.push_back({{at, at + 5}, {.kind = WICK_RULE_ROOT}});
    }
  }
}

}  // namespace

std::optional<RuleRange> match_fiber_exit(CodeMap& code, uint32_t offset) {
  const uint32_t end = code.segment_of(offset).end;
  bool calls = false;
  uint32_t at = offset;
  for (int i = 0; i < kLongestExit; ++i) {
    const std::optional<Instruction> instruction = code.decode(at, end);
    if (!instruction) break;
    at = instruction->end;
    if (instruction->flow == Flow::kHalt && calls) return RuleRange{{offset, at}, {.kind = WICK_RULE_ROOT}};
    const bool takes_stack =
        instruction->effect == Instruction::Effect::kMove && instruction->base == WICK_BX;
    if (!instruction->falls_through() || (instruction->changes_frame() && !takes_stack)) break;
    calls |= instruction->flow == Flow::kCall;
  }
  return std::nullopt;
}

std::vector<RuleRange> find_fiber_roots(CodeMap& code, const CodeLayout& layout,
                                        std::vector<RuleRange> exits) {
  if (layout.may_hold_libc) {
    for (const CodeRange section : layout.sections) add_described_exits(code, section, exits);
  }
  std::vector<RuleRange> roots;
  for (const RuleRange& exit : exits) {
    if (exit.code.begin == 0) continue;
    roots.push_back(exit);
    // A return address is looked up one byte early.
    roots.push_back(
        {{exit.code.begin - 1, exit.code.begin}, {.flags = WICK_PLANTED, .kind = WICK_RULE_ROOT}});
  }
  if (layout.greenlet_slot > 0) add_calls_through(code, layout.greenlet_slot, layout.segments.at(0), roots);
  if (roots.size() > kMostRoots) roots.resize(kMostRoots);
  return roots;
}

}  // namespace wick
