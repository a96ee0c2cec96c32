#include "symbolizer/unwind/x86_64/idioms.h"

#include <algorithm>
#include <string_view>

namespace wick {
namespace {

using namespace std::string_view_literals;
using Flow = Instruction::Flow;

constexpr uint32_t kMaxRootBytes = 512;
constexpr uint32_t kMaxCloneGapBytes = 32;
constexpr std::string_view kSyscall = "\x0f\x05";

}  // namespace

std::optional<RuleRange> match_root(CodeMap& code, uint32_t entry) {
  const CodeRange segment = code.segment_of(entry);
  if (!segment.holds(entry)) return std::nullopt;
  int64_t limit = entry + std::min(kMaxRootBytes, segment.end - entry);
  int64_t furthest_branch = 0;
  uint32_t at = entry;
  while (at < limit && !code.has_rule(at) && (at == entry || !code.starts_function(at))) {
    const std::optional<Instruction> instruction = code.decode(at, segment.end);
    if (!instruction || instruction->flow == Flow::kReturn) return std::nullopt;
    at = instruction->end;
    const int64_t target = instruction->target.value_or(0);
    if (instruction->flow == Flow::kCall && target >= at) limit = std::min(limit, target);
    if (instruction->flow == Flow::kBranch) furthest_branch = std::max(furthest_branch, target);
    if (!instruction->falls_through() && furthest_branch < at) break;
  }
  if (at == entry) return std::nullopt;
  return RuleRange{{entry, at}, {.kind = WICK_RULE_ROOT}};
}

std::optional<RuleRange> match_clone(CodeMap& code, CodeRange gap) {
  if (gap.begin == 0 || gap.size() > kMaxCloneGapBytes || code.rule_at(gap.end).kind != WICK_RULE_ROOT ||
      !as_text(code.bytes(gap)).starts_with(kSyscall)) {
    return std::nullopt;
  }
  wick_rule rule = code.rule_at(gap.begin - 1);
  if (rule.kind != WICK_RULE_CFA) return std::nullopt;
  rule.flags |= WICK_ROOT_IF_AX_ZERO;
  for (uint32_t at = gap.begin; const std::optional<Instruction> instruction = code.decode(at, gap.end);) {
    at = instruction->end;
    if (instruction->flow == Flow::kReturn) return RuleRange{{gap.begin, at}, rule};
    if (instruction->changes_frame() || !instruction->falls_through()) break;
  }
  return std::nullopt;
}

std::optional<CloneTail> match_clone_tail(CodeMap& code, uint32_t offset) {
  const CodeRange segment = code.segment_of(offset);
  const auto text_at = [&](int64_t at) {
    return segment.holds(at) ? as_text(code.bytes({static_cast<uint32_t>(at), segment.end})) : "";
  };
  // test %eax, %eax, or with rax. Then jz or jnz.
  const uint32_t test = offset + (text_at(offset).starts_with('\x48') ? 1 : 0);
  const bool jumps_if_child = text_at(test).starts_with("\x85\xc0\x74");
  if (!jumps_if_child && !text_at(test).starts_with("\x85\xc0\x75")) return std::nullopt;
  const std::optional<Instruction> branch = code.decode(test + 2, segment.end);
  const int64_t target = branch ? branch->target.value_or(-1) : -1;
  if (!branch || !segment.holds(target)) return std::nullopt;
  const uint32_t child = jumps_if_child ? target : branch->end;
  if (!text_at(child).starts_with("\x31\xed") && !text_at(child).starts_with("\x48\x31\xed"))
    return std::nullopt;
  const std::optional<RuleRange> root = match_root(code, child);
  if (!root) return std::nullopt;
  return CloneTail{branch->end, jumps_if_child ? branch->end : static_cast<uint32_t>(target), *root};
}

std::vector<RuleRange> match_signal_trampolines(const CodeMap& code, CodeRange gap) {
  std::vector<RuleRange> found;
  const std::string_view bytes = as_text(code.bytes(gap));
  // With rax, and with eax.
  for (const std::string_view trampoline : {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv, "\xb8\x0f\0\0\0\x0f\x05"sv}) {
    for (size_t at = 0; (at = bytes.find(trampoline, at)) != std::string_view::npos;
         at += trampoline.size()) {
      const auto begin = static_cast<uint32_t>(gap.begin + at);
      found.push_back(
          {{begin, static_cast<uint32_t>(begin + trampoline.size())}, {.kind = WICK_RULE_SIGNAL}});
    }
  }
  return found;
}

bool is_plt_header(Bytes bytes) {
  // push GOT+8(%rip); [bnd] jmp *GOT+16(%rip)
  constexpr size_t kPushSize = 6;
  const std::string_view text = as_text(bytes);
  if (!text.starts_with("\xff\x35") || text.size() < kPushSize) return false;
  return text.substr(kPushSize).starts_with("\xff\x25") || text.substr(kPushSize).starts_with("\xf2\xff\x25");
}

}  // namespace wick
