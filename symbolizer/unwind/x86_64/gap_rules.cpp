#include "symbolizer/unwind/x86_64/gap_rules.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "symbolizer/unwind/x86_64/code_map.h"
#include "symbolizer/unwind/x86_64/fiber_roots.h"
#include "symbolizer/unwind/x86_64/flow_analysis.h"
#include "symbolizer/unwind/x86_64/idioms.h"

namespace wick {
namespace {

constexpr uint32_t kFunctionAlignment = 16;
constexpr uint32_t kLongestHole = 64;  // In a function: padding, or code that is never reached.
constexpr int kNearbyJumps = 4;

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

  InferredRules run() {
    add_idioms();
    add_callees();
    for (const uint32_t offset : layout_.initializers) add_function(offset);
    for (const FunctionStart& function : layout_.functions) {
      if (function.is_global && in_gap(function.offset)) add_function(function.offset);
    }
    // Once most functions are known, a wrong guess at a block soon meets one of them and ends.
    for (const CodeRange gap : gaps_) sweep(gap, 0);
    do {
      for (const CodeRange gap : gaps_) sweep(gap, kNearbyJumps);
    } while (pass_open_calls());
    // A return address is looked up one byte early. That byte is claimed last, as a function may end in it.
    for (const uint32_t offset : trampolines_) {
      if (offset > 0 && !code_.has_rule(offset - 1))
        code_.add({{offset - 1, offset}, {.flags = WICK_PLANTED, .kind = WICK_RULE_SIGNAL}});
    }
    return {code_.inferred(), find_fiber_roots(code_, layout_, std::move(fiber_exits_)), functions()};
  }

 private:
  // Each reaches from its entry to the next, or to code that is not understood. A jump is taken for a tail
  // call if it passes another entry.
  [[nodiscard]] std::vector<CodeRange> functions() const {
    std::set<uint32_t> entries = entries_;
    for (const auto& [from, to] : frameless_jumps_) {
      if (entries_.upper_bound(from) != entries_.upper_bound(to)) entries.insert(to);
    }
    std::vector<CodeRange> found;
    for (const auto& [code, rule] : code_.inferred()) {
      if (!found.empty() && code.begin - found.back().end <= kLongestHole && !entries.contains(code.begin))
        found.back().end = code.end;
      for (auto entry = entries.lower_bound(code.begin); entry != entries.end() && *entry < code.end;
           ++entry) {
        if (!found.empty()) found.back().end = std::min(found.back().end, *entry);
        found.push_back({*entry, code.end});
      }
    }
    return found;
  }

  void add_idioms() {
    if (layout_.process_start) {
      if (const auto root = match_root(code_, *layout_.process_start)) add_root(*root);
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

  void add_root(const RuleRange& root) {
    code_.add(root);
    entries_.insert(root.code.begin);
    for (uint32_t at = root.code.begin; const auto instruction = code_.decode(at, root.code.end);) {
      at = instruction->end;
      const int64_t target = instruction->target.value_or(-1);
      if (instruction->flow == Instruction::Flow::kCall && code_.segment_of(at - 1).holds(target))
        callees_.push_back(static_cast<uint32_t>(target));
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
    frameless_jumps_.insert(frameless_jumps_.end(), result->frameless_jumps.begin(),
                            result->frameless_jumps.end());
    if (start == Start::kGuessedEntry) entries_.insert(offset);
    for (const auto& [callee, returns] : result->returns) code_.note_call(callee, returns);
    open_calls_.insert(open_calls_.end(), result->open_calls.begin(), result->open_calls.end());
    return true;
  }

  // Functions such as `main` may never return. If no other flow has claimed the code after one of their
  // calls, and nothing speaks against the callee, that code is theirs. Returns whether it has computed jumps.
  bool pass_open_calls() {
    const size_t known_jumps = computed_jumps_.size();
    while (!open_calls_.empty()) {
      const FlowResult::OpenCall call = open_calls_.back();
      open_calls_.pop_back();
      if (code_.doubts_of_return(call.callee) > 0 || code_.has_rule(call.next)) continue;
      add_flow(call.next, call.state, Start::kCertain);
      add_callees();
    }
    return computed_jumps_.size() > known_jumps;
  }

  void add_function(uint32_t offset) {
    callees_.push_back(offset);
    add_callees();
  }

  void add_callees() {
    while (!callees_.empty()) {
      const uint32_t offset = callees_.back();
      callees_.pop_back();
      if (entries_.insert(offset).second && !code_.has_rule(offset))
        add_flow(offset, StackState(), Start::kCertain);
    }
  }

  // Tries each block that nothing has reached: a function without a symbol, or the target of one of
  // so many computed jumps.
  void sweep(CodeRange gap, int nearby_jumps) {
    for (uint32_t at = gap.begin; at < gap.end && !code_.budget_spent();) {
      const uint32_t next = code_.skip_padding(code_.skip_inferred(at, gap.end), gap.end);
      if (next != at) {
        at = next;
      } else if (add_block({at, gap.end}, nearby_jumps)) {
        add_callees();
      } else {
        at = end_of_block({at, gap.end});
      }
    }
  }

  bool add_block(CodeRange rest, int nearby_jumps) {
    if (is_plt_header(code_.bytes(rest))) return add_flow(rest.begin, StackState(16), Start::kCertain);
    if (const std::optional<RuleRange> exit = match_fiber_exit(code_, rest.begin);
        exit && !code_.has_rule(rest.begin - 1)) {
      code_.add(*exit);
      fiber_exits_.push_back(*exit);
      return true;
    }
    std::vector<StackState> guesses{StackState()};
    auto jump = computed_jumps_.lower_bound(rest.begin);
    if (jump != computed_jumps_.end()) ++jump;
    for (int i = 0; i < nearby_jumps && jump != computed_jumps_.begin(); ++i) {
      --jump;
      for (const StackState& state : jump->second.narrowings()) {
        if (std::ranges::find(guesses, state) == guesses.end()) guesses.push_back(state);
      }
    }
    return std::ranges::any_of(guesses, [&](const StackState& state) {
      return add_flow(rest.begin, state, state == StackState() ? Start::kGuessedEntry : Start::kGuessed);
    });
  }

  // Always lies beyond the block's first byte. An invalid instruction shows a table of constants, after which
  // only a symbol tells where code starts again.
  uint32_t end_of_block(CodeRange rest) {
    for (uint32_t at = rest.begin;;) {
      const std::optional<Instruction> instruction = code_.decode(at, rest.end);
      if (!instruction) return std::min(code_.next_function(at), rest.end);
      at = instruction->end;
      if (!instruction->falls_through() || code_.has_rule(at) || code_.starts_function(at)) return at;
      const bool may_be_final = instruction->flow == Instruction::Flow::kCall &&
                                (code_.doubts_of_return(instruction->target.value_or(-1)) > 0 ||
                                 code_.skip_padding(at, rest.end) != at);
      if (may_be_final) return at;
    }
  }

  const CodeLayout& layout_;
  CodeMap code_;
  std::vector<CodeRange> gaps_;
  std::vector<uint32_t> trampolines_;
  std::vector<uint32_t> callees_;  // Not yet tried.
  std::set<uint32_t> entries_;
  std::vector<std::pair<uint32_t, uint32_t>> frameless_jumps_;
  std::vector<FlowResult::OpenCall> open_calls_;
  std::vector<RuleRange> fiber_exits_;
  std::map<uint32_t, StackState> computed_jumps_;
};

}  // namespace

InferredRules infer_gap_rules(Bytes file, const CodeLayout& layout, const RuleMap& cfi) {
  return GapFiller(file, layout, cfi).run();
}

}  // namespace wick
