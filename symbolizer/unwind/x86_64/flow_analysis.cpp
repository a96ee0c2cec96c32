#include "symbolizer/unwind/x86_64/flow_analysis.h"

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "symbolizer/unwind/x86_64/idioms.h"

namespace wick {
namespace {

using Flow = Instruction::Flow;
using Offsets = absl::btree_set<uint32_t>;

constexpr int kManyDoubts = 3;  // One may come from a call that was blamed wrongly.

// One attempt. Methods that take a state return false on a contradiction.
class FlowAnalysis {
 public:
  FlowAnalysis(CodeMap& code, uint32_t entry, Start start, const Offsets& final_calls)
      : code_(code),
        segment_(code.segment_of(entry)),
        entry_(entry),
        start_(start),
        final_calls_(final_calls) {}

  std::optional<FlowResult> run(const StackState& state) {
    if (!segment_.holds(entry_)) return std::nullopt;
    by_offset_[entry_] = &places_.emplace_back(Place{entry_, state});
    // In address order, most instructions are visited after all that lead to them, and so only once.
    for (pending_ = {entry_}; !pending_.empty();) {
      if (places_.size() > unwind_limits::kFlowInstructions) {
        blamed_.reset();
        return std::nullopt;
      }
      if (!visit(*by_offset_.at(pending_.extract(pending_.begin()).value()))) return std::nullopt;
    }
    blamed_.reset();
    mark_certain_places();
    if (!is_start_proven()) return std::nullopt;
    return result();
  }

  // After a contradiction.
  [[nodiscard]] std::optional<uint32_t> blamed_call() const { return blamed_; }

 private:
  // The last call on the first path to a place.
  struct Origin {
    std::optional<uint32_t> call;
    bool was_aligned = false;
    bool is_adjacent = false;  // Only padding lies between them.
  };

  struct Place {
    uint32_t offset = 0;
    StackState state;
    Origin origin;
    Instruction instruction;
    std::array<Place*, 2> next{};
    bool is_proof = false;  // It leaves the function, or joins code with a rule.
    bool is_certain = false;
    uint32_t ways_in = 0;
  };

  bool visit(Place& place) {
    blamed_ = place.origin.call;
    const std::optional<Instruction> instruction = code_.decode(place.offset, segment_.end);
    if (!instruction) return false;
    place.instruction = *instruction;
    StackState state = place.state;
    if (!state.execute(*instruction)) return false;

    Origin origin = place.origin;
    origin.is_adjacent &= instruction->is_padding;
    const int64_t target = instruction->target.value_or(-1);
    switch (instruction->flow) {
      case Flow::kNext:
        return reach(place, instruction->end, state, origin);
      case Flow::kCall:
        return pass_call(place, state);
      case Flow::kSystemCall:
        return pass_system_call(place, state, origin);
      case Flow::kBranch:
        return reach(place, target, state, origin) && reach(place, instruction->end, state, origin);
      case Flow::kJump:
        return reach(place, target, state, origin);
      case Flow::kReturn:
        return leave(place, state);
      case Flow::kJumpThroughGot:
        // Only the head of a PLT leaves something on the stack.
        return state.only_return_address_left() ? leave(place, state) : !origin.call;
      case Flow::kComputedJump:
      case Flow::kTrap:
      case Flow::kHalt:
        return true;
    }
    return false;
  }

  bool pass_call(Place& call, const StackState& state) {
    // Otherwise a guess that starts at a call to abort would borrow the proof of the next function. And the
    // next function's calls are misaligned for a flow that has run into it.
    if (state.is_misaligned() && (call.origin.call ? call.origin.was_aligned : start_ != Start::kCertain))
      return false;
    if (final_calls_.contains(call.offset) ||
        code_.doubts_of_return(call.instruction.target.value_or(-1)) >= kManyDoubts ||
        ends_function(call.instruction.end, state))
      return true;
    blamed_ = call.offset;
    return reach(call, call.instruction.end, state, {call.offset, !state.is_misaligned(), true});
  }

  bool pass_system_call(Place& call, const StackState& state, const Origin& origin) {
    using SystemCall = Instruction::SystemCall;
    const uint32_t next = call.instruction.end;
    if (call.state.system_call() == SystemCall::kNeverReturns || ends_function(next, state)) return true;
    if (call.state.system_call() == SystemCall::kReturns) return reach(call, next, state, origin);
    // A new thread continues from here on another stack.
    const std::optional<CloneTail> tail = match_clone_tail(code_, next);
    if (tail) clones_[call.offset] = *tail;
    return tail && reach(call, tail->parent, state, origin);
  }

  bool reach(Place& from, int64_t target, const StackState& state, const Origin& origin) {
    if (!segment_.holds(target)) return false;
    const auto offset = static_cast<uint32_t>(target);
    if (const wick_rule& rule = code_.rule_at(offset); rule.kind != WICK_RULE_NONE) {
      from.is_proof = true;
      return state.agrees_with(rule);
    }
    Place*& place = by_offset_[offset];
    const bool is_new = place == nullptr;
    if (is_new) place = &places_.emplace_back(Place{offset, state, origin});
    if (std::exchange(from.next[offset == from.instruction.end ? 0 : 1], place) == nullptr) ++place->ways_in;
    const StackState before = place->state;
    if (!is_new && !place->state.merge(state)) {
      if (!origin.call || (place->origin.is_adjacent && !origin.is_adjacent)) blamed_ = place->origin.call;
      return false;
    }
    if (is_new || place->state != before) pending_.insert(offset);
    return true;
  }

  bool leave(Place& from, const StackState& state) {
    from.is_proof = true;
    return state.only_return_address_left() && (start_ == Start::kCertain || state.registers_restored());
  }

  // Whether what follows a call is another function, which shows that the call does not return.
  bool ends_function(uint32_t after_call, const StackState& state) {
    const uint32_t next = code_.skip_padding(after_call, segment_.end);
    if (next == segment_.end || code_.starts_function(next)) return true;
    return code_.has_rule(next) &&
           (state.only_return_address_left() || !state.agrees_with(code_.rule_at(next)));
  }

  // The bytes after a call count only where they lead to a proof, or back to code that counts.
  void mark_certain_places() {
    using Edge = std::pair<Place*, Place*>;
    std::vector<Edge> backward;
    std::vector<Place*> open;
    const auto add = [&](Place* place) {
      if (place != nullptr && !std::exchange(place->is_certain, true)) open.push_back(place);
    };
    for (Place& place : places_) {
      for (Place* next : place.next) {
        if (next != nullptr) backward.emplace_back(next, &place);
      }
      if (place.is_proof || place.offset == entry_) add(&place);
    }
    std::ranges::sort(backward);
    while (!open.empty()) {
      Place* const place = open.back();
      open.pop_back();
      for (const Edge& edge : std::ranges::equal_range(backward, place, {}, &Edge::first)) add(edge.second);
      if (place->instruction.flow != Flow::kCall) std::ranges::for_each(place->next, add);
    }
  }

  [[nodiscard]] bool is_start_proven() const {
    if (start_ == Start::kCertain || std::ranges::any_of(places_, &Place::is_proof)) return true;
    const auto is_first_call = [](const Place& place) {
      return place.instruction.flow == Flow::kCall && !place.origin.call && place.state.is_aligned();
    };
    // Runtimes with conventions of their own, such as Haskell's, also call C with an aligned stack.
    const auto breaks_convention = [](const Place& place) {
      return place.is_certain && (place.state.to_rule().flags & (WICK_BP_LOST | WICK_BX_LOST)) != 0;
    };
    return start_ == Start::kGuessedEntry && std::ranges::any_of(places_, is_first_call) &&
           std::ranges::none_of(places_, breaks_convention);
  }

  // Adds what others can build on.
  void note_exits(const Place& place, FlowResult& result) const {
    const Instruction& instruction = place.instruction;
    if (instruction.flow == Flow::kComputedJump)
      result.computed_jumps.emplace_back(place.offset, place.state);
    if (instruction.flow == Flow::kJump && place.state.only_return_address_left())
      result.frameless_jumps.emplace_back(place.offset, instruction.target.value_or(0));
    if (instruction.flow != Flow::kCall) return;
    const Place* const next = place.next[0];
    // A callback, such as `main`, returns. A function in the GOT may be abort.
    const bool is_through_got = as_text(code_.bytes({place.offset, instruction.end})).starts_with("\xff\x15");
    if (next != nullptr && !next->is_certain && !is_through_got)
      result.open_calls.push_back({instruction.target.value_or(-1), next->offset, next->state});
    if (!instruction.target || !segment_.holds(*instruction.target)) return;
    const auto callee = static_cast<uint32_t>(*instruction.target);
    result.callees.push_back(callee);
    if (next == nullptr && !place.is_proof) result.returns.emplace_back(callee, false);
    if (next != nullptr && next->is_certain && next->ways_in == 1 && !next->instruction.is_padding)
      result.returns.emplace_back(callee, true);
  }

  [[nodiscard]] std::optional<FlowResult> result() const {
    FlowResult result;
    for (const auto& [offset, place] : by_offset_) {
      if (!place->is_certain) continue;
      RuleRange range{{offset, place->instruction.end}, place->state.to_rule()};
      if (const auto clone = clones_.find(offset); clone != clones_.end()) {
        range.code.end = clone->second.end;
        range.rule.flags |= WICK_ROOT_IF_AX_ZERO;
      }
      const uint32_t covered = result.rules.empty() ? 0 : result.rules.back().code.end;
      // Instructions that overlap mean that data was taken for code.
      if (covered > offset || code_.has_rule(range.code.end - 1)) return std::nullopt;
      if (covered != 0 && covered == offset &&
          std::memcmp(&result.rules.back().rule, &range.rule, sizeof(range.rule)) == 0) {
        result.rules.back().code.end = range.code.end;
      } else {
        result.rules.push_back(range);
      }
      note_exits(*place, result);
    }
    for (const auto& [offset, tail] : clones_) result.rules.push_back(tail.child);
    return result;
  }

  CodeMap& code_;
  CodeRange segment_;
  uint32_t entry_;
  Start start_;
  const Offsets& final_calls_;  // Those that are taken not to return.
  std::deque<Place> places_;
  absl::btree_map<uint32_t, Place*> by_offset_;
  absl::btree_map<uint32_t, CloneTail> clones_;  // By their system call.
  Offsets pending_;
  std::optional<uint32_t> blamed_;
};

}  // namespace

std::optional<FlowResult> analyse_flow(CodeMap& code, uint32_t offset, const StackState& state, Start start) {
  for (Offsets final_calls; final_calls.size() <= unwind_limits::kFinalCalls;) {
    FlowAnalysis analysis(code, offset, start, final_calls);
    if (std::optional<FlowResult> result = analysis.run(state)) return result;
    const std::optional<uint32_t> call = analysis.blamed_call();
    if (!call || code.budget_spent() || !final_calls.insert(*call).second) break;
  }
  return std::nullopt;
}

}  // namespace wick
