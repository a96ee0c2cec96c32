#include "symbolizer/unwind/x86_64/gap_rules.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "symbolizer/unwind/x86_64/code_map.h"
#include "symbolizer/unwind/x86_64/flow_analysis.h"

namespace wick {
namespace {

using namespace std::string_view_literals;
using Flow = Instruction::Flow;

constexpr uint32_t kFunctionAlignment = 16;
constexpr int kNearbyJumps = 4;
constexpr uint32_t kMaxProcessStartBytes = 512;
constexpr uint32_t kMaxCloneGapBytes = 32;
constexpr std::string_view kSyscall = "\x0f\x05";

bool changes_frame(const Instruction& instruction) {
  return instruction.effect != Instruction::Effect::kNone || instruction.clobbers_sp ||
         instruction.clobbers_bp || instruction.clobbers_bx;
}

// The code at which the kernel starts a process. Nothing if it returns, since then it is a function that a
// linker named as the entry for want of a better one.
std::optional<RuleRange> match_process_start(CodeMap& code, uint32_t entry) {
  const CodeRange segment = code.segment_of(entry);
  if (!segment.holds(entry)) return std::nullopt;
  int64_t limit = entry + std::min(kMaxProcessStartBytes, segment.end - entry);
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

// glibc ends the FDE of clone before the system call, and starts the new thread's after the parent's `ret`.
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
    if (changes_frame(*instruction) || !instruction->falls_through()) break;
  }
  return std::nullopt;
}

// `mov $15, %rax; syscall`, to which a signal handler returns.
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

// Whether `bytes` start with the head of a PLT, which entries jump to after pushing their number.
bool is_plt_header(Bytes bytes) {
  // push GOT+8(%rip); [bnd] jmp *GOT+16(%rip)
  constexpr size_t kPushSize = 6;
  const std::string_view text = as_text(bytes);
  if (!text.starts_with("\xff\x35") || text.size() < kPushSize) return false;
  return text.substr(kPushSize).starts_with("\xff\x25") || text.substr(kPushSize).starts_with("\xf2\xff\x25");
}

// The gaps that may hold code and are short enough to analyse, in order.
std::vector<CodeRange> gaps_to_read(const CodeLayout& layout, const RuleMap& cfi) {
  uint64_t code_bytes = 0;
  for (const CodeRange section : layout.sections) code_bytes += section.size();
  const auto looks_like_alignment = [&](CodeRange gap) {
    return gap.size() < kFunctionAlignment && gap.end % kFunctionAlignment == 0 &&
           cfi.at(gap.end).kind != WICK_RULE_ROOT;
  };
  std::vector<CodeRange> gaps;
  for (const CodeRange section : layout.sections) {
    for (const CodeRange gap : cfi.gaps(section)) {
      if (gap.size() > unwind_limits::kGapBytes) continue;
      if (code_bytes <= unwind_limits::kFullyReadCodeBytes || !looks_like_alignment(gap)) gaps.push_back(gap);
    }
  }
  return gaps;
}

// Works from the surest evidence to the weakest, since each step builds on the rules of those before it.
class GapFiller {
 public:
  GapFiller(Bytes file, const CodeLayout& layout, const RuleMap& cfi)
      : layout_(layout), code_(file, layout, cfi), gaps_(gaps_to_read(layout, cfi)) {}

  std::vector<RuleRange> run() {
    add_idioms();
    for (const uint32_t offset : layout_.initializers) add_function(offset);
    for (const FunctionStart& function : layout_.functions) {
      if (function.is_global && in_gap(function.offset)) add_function(function.offset);
    }
    for (const CodeRange gap : gaps_) sweep(gap);
    // A return address is looked up one byte early. That byte is claimed last, as a function may end in it.
    for (const uint32_t offset : trampolines_) {
      if (offset > 0 && !code_.has_rule(offset - 1))
        code_.add({{offset - 1, offset}, {.kind = WICK_RULE_SIGNAL}});
    }
    return code_.inferred();
  }

 private:
  void add_idioms() {
    if (layout_.process_start) {
      if (const auto root = match_process_start(code_, *layout_.process_start)) code_.add(*root);
    }
    for (const CodeRange gap : gaps_) {
      if (const auto clone = match_clone(code_, gap)) code_.add(*clone);
      if (trampolines_.size() >= unwind_limits::kEntryPoints) continue;
      for (const RuleRange& trampoline : match_signal_trampolines(code_, gap)) {
        code_.add(trampoline);
        trampolines_.push_back(trampoline.code.begin);
      }
    }
  }

  [[nodiscard]] bool in_gap(uint32_t offset) const {
    const auto gap = std::ranges::upper_bound(gaps_, offset, {}, &CodeRange::end);
    return gap != gaps_.end() && gap->holds(offset);
  }

  // Adds the code that is reached from `offset`, and notes the functions it calls.
  bool add_flow(uint32_t offset, const StackState& state, Start start) {
    const std::optional<FlowResult> result = analyse_flow(code_, offset, state, start);
    if (!result) return false;
    for (const RuleRange& range : result->rules) code_.add(range);
    computed_jumps_.insert(result->computed_jumps.begin(), result->computed_jumps.end());
    callees_.insert(callees_.end(), result->callees.begin(), result->callees.end());
    return true;
  }

  void add_function(uint32_t offset) {
    callees_.push_back(offset);
    add_callees();
  }

  void add_callees() {
    while (!callees_.empty()) {
      const uint32_t offset = callees_.back();
      callees_.pop_back();
      if (!code_.has_rule(offset) && tried_.insert(offset).second)
        add_flow(offset, StackState(), Start::kCertain);
    }
  }

  // Tries each block that nothing has reached: a function without a symbol, or a computed jump's target.
  void sweep(CodeRange gap) {
    for (uint32_t at = gap.begin; at < gap.end && !code_.budget_spent();) {
      const uint32_t next = code_.skip_padding(code_.skip_inferred(at, gap.end), gap.end);
      if (next != at) {
        at = next;
      } else if (add_block({at, gap.end})) {
        add_callees();
      } else {
        at = end_of_block({at, gap.end});
      }
    }
  }

  bool add_block(CodeRange rest) {
    if (is_plt_header(code_.bytes(rest))) return add_flow(rest.begin, StackState(16), Start::kCertain);
    std::vector<StackState> guesses{StackState()};
    auto jump = computed_jumps_.lower_bound(rest.begin);
    if (jump != computed_jumps_.end()) ++jump;
    for (int i = 0; i < kNearbyJumps && jump != computed_jumps_.begin(); ++i) {
      --jump;
      for (const StackState& state : jump->second.narrowings()) {
        if (std::ranges::find(guesses, state) == guesses.end()) guesses.push_back(state);
      }
    }
    return std::ranges::any_of(
        guesses, [&](const StackState& state) { return add_flow(rest.begin, state, Start::kGuessed); });
  }

  // Always lies beyond the block's first byte. An invalid instruction shows a table of constants, after which
  // only a symbol tells where code starts again.
  uint32_t end_of_block(CodeRange rest) {
    for (uint32_t at = rest.begin;;) {
      const std::optional<Instruction> instruction = code_.decode(at, rest.end);
      if (!instruction) return std::min(code_.next_function(at), rest.end);
      at = instruction->end;
      if (!instruction->falls_through() || code_.has_rule(at) || code_.starts_function(at)) return at;
    }
  }

  const CodeLayout& layout_;
  CodeMap code_;
  std::vector<CodeRange> gaps_;
  std::vector<uint32_t> trampolines_;
  std::vector<uint32_t> callees_;  // Not yet tried.
  std::set<uint32_t> tried_;
  std::map<uint32_t, StackState> computed_jumps_;
};

}  // namespace

std::vector<RuleRange> infer_gap_rules(Bytes file, const CodeLayout& layout, const RuleMap& cfi) {
  return GapFiller(file, layout, cfi).run();
}

}  // namespace wick
