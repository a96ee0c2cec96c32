#include "symbolizer/unwind/x86_64/flow_analysis.h"

#include <cstring>
#include <map>
#include <set>

namespace wick {
namespace {

using Flow = Instruction::Flow;

// Methods that take a state return false on a contradiction.
class FlowAnalysis {
 public:
  FlowAnalysis(CodeMap& code, uint32_t entry, Start start)
      : code_(code), segment_(code.segment_of(entry)), entry_(entry), start_(start) {}

  std::optional<FlowResult> run(const StackState& state) {
    if (!segment_.holds(entry_)) return std::nullopt;
    places_.emplace(entry_, Place{state});
    // In address order, most instructions are visited after all that lead to them, and so only once.
    for (pending_ = {entry_}; !pending_.empty();) {
      if (!visit(pending_.extract(pending_.begin()).value())) return std::nullopt;
    }
    if (proofs_.empty() && start_ == Start::kGuessed) return std::nullopt;
    return result(certain_places());
  }

 private:
  struct Place {
    StackState state;
    Instruction instruction;
  };
  using Edges = std::set<std::pair<uint32_t, uint32_t>>;

  bool visit(uint32_t offset) {
    const std::optional<Instruction> instruction = code_.decode(offset, segment_.end);
    if (!instruction) return false;
    Place& place = places_.at(offset);
    place.instruction = *instruction;
    StackState state = place.state;
    if (!state.execute(*instruction)) return false;

    const int64_t target = instruction->target.value_or(-1);
    switch (instruction->flow) {
      case Flow::kNext:
        return reach(offset, instruction->end, state);
      case Flow::kCall:
        // Otherwise a guess that starts at a call to abort would borrow the proof of the next function.
        if (start_ == Start::kGuessed && state.is_misaligned()) return false;
        [[fallthrough]];
      case Flow::kSystemCall:
        return ends_function(instruction->end, state) || reach(offset, instruction->end, state);
      case Flow::kBranch:
        return reach(offset, target, state) && reach(offset, instruction->end, state);
      case Flow::kJump:
        return reach(offset, target, state);
      case Flow::kReturn:
        return leave(offset, state);
      case Flow::kJumpThroughGot:
        return !state.only_return_address_left() || leave(offset, state);
      case Flow::kComputedJump:
      case Flow::kTrap:
        return true;
    }
    return false;
  }

  bool reach(uint32_t from, int64_t target, const StackState& state) {
    if (!segment_.holds(target)) return false;
    const auto offset = static_cast<uint32_t>(target);
    if (code_.has_rule(offset)) {
      proofs_.insert(from);
      return state.agrees_with(code_.rule_at(offset));
    }
    backward_.emplace(offset, from);
    const auto [place, is_new] = places_.try_emplace(offset, Place{state});
    const StackState before = place->second.state;
    if (!place->second.state.merge(state)) return false;
    if (is_new || place->second.state != before) pending_.insert(offset);
    return true;
  }

  bool leave(uint32_t from, const StackState& state) {
    proofs_.insert(from);
    return state.only_return_address_left() && (start_ == Start::kCertain || state.registers_restored());
  }

  // Whether what follows a call is another function, which shows that the call does not return.
  bool ends_function(uint32_t after_call, const StackState& state) {
    const uint32_t next = code_.skip_padding(after_call, segment_.end);
    if (next == segment_.end || code_.starts_function(next)) return true;
    return code_.has_rule(next) &&
           (state.only_return_address_left() || !state.agrees_with(code_.rule_at(next)));
  }

  static void extend(std::set<uint32_t>& offsets, const Edges& edges) {
    for (std::vector<uint32_t> open(offsets.begin(), offsets.end()); !open.empty();) {
      const uint32_t from = open.back();
      open.pop_back();
      for (auto edge = edges.lower_bound({from, 0}); edge != edges.end() && edge->first == from; ++edge) {
        if (offsets.insert(edge->second).second) open.push_back(edge->second);
      }
    }
  }

  // A call may never return, and the bytes after it then belong to some other frame. So they count only where
  // they lead to a proof.
  [[nodiscard]] std::set<uint32_t> certain_places() const {
    std::set<uint32_t> certain = proofs_;
    extend(certain, backward_);
    certain.insert(entry_);
    Edges forward;
    for (const auto& [to, from] : backward_) {
      const Flow flow = places_.at(from).instruction.flow;
      if (flow != Flow::kCall && flow != Flow::kSystemCall) forward.emplace(from, to);
    }
    extend(certain, forward);
    return certain;
  }

  [[nodiscard]] std::optional<FlowResult> result(const std::set<uint32_t>& offsets) const {
    FlowResult result;
    for (const uint32_t offset : offsets) {
      const auto& [state, instruction] = places_.at(offset);
      const wick_rule rule = state.to_rule();
      const uint32_t covered = result.rules.empty() ? 0 : result.rules.back().code.end;
      // Instructions that overlap mean that data was taken for code.
      if (covered > offset || code_.has_rule(instruction.end - 1)) return std::nullopt;
      if (covered != 0 && covered == offset &&
          std::memcmp(&result.rules.back().rule, &rule, sizeof(rule)) == 0) {
        result.rules.back().code.end = instruction.end;
      } else {
        result.rules.push_back({{offset, instruction.end}, rule});
      }
      if (instruction.flow == Flow::kComputedJump) result.computed_jumps.emplace_back(offset, state);
      if (instruction.flow == Flow::kCall && instruction.target && segment_.holds(*instruction.target)) {
        result.callees.push_back(static_cast<uint32_t>(*instruction.target));
      }
    }
    return result;
  }

  CodeMap& code_;
  CodeRange segment_;
  uint32_t entry_;
  Start start_;
  std::map<uint32_t, Place> places_;
  Edges backward_;  // From an instruction to each that leads to it.
  std::set<uint32_t> pending_;
  std::set<uint32_t> proofs_;  // The instructions that return, or join code with a rule.
};

}  // namespace

std::optional<FlowResult> analyse_flow(CodeMap& code, uint32_t offset, const StackState& state, Start start) {
  return FlowAnalysis(code, offset, start).run(state);
}

}  // namespace wick
