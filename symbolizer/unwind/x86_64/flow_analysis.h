// Follows control flow from one place in code without CFI and works out the frame at each instruction.
//
// Nothing says which calls return, and the bytes after one that does not belong to another frame. So a
// contradiction is blamed on the last call before it, and the analysis starts again without going past that
// call. With no call to blame, no instruction gets a rule.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "symbolizer/unwind/x86_64/code_map.h"
#include "symbolizer/unwind/x86_64/stack_state.h"

namespace wick {

enum class Start : uint8_t {
  kCertain,
  // Needs proof: a path that returns with the stack empty and bp and bx restored, or that joins code whose
  // rule agrees. A wrong guess at the depth cannot give either.
  kGuessed,
  // A function's entry is also proven by a call with an aligned stack. Within a function the stack is aligned
  // already, so that from there the same call would seem misaligned.
  kGuessedEntry,
};

struct FlowResult {
  struct OpenCall {
    int64_t callee = 0;  // -1 for a call through a pointer.
    uint32_t next = 0;
    StackState state;
  };

  std::vector<RuleRange> rules;
  std::vector<uint32_t> callees;
  std::vector<std::pair<uint32_t, uint32_t>> frameless_jumps;  // From and to. Some are tail calls.
  std::vector<std::pair<uint32_t, bool>> returns;  // Callees, and whether a call of theirs seems to return.
  std::vector<OpenCall> open_calls;  // What follows them shows neither that they return nor that they do not.
  // The frame at each jump whose target is computed. Code that nothing else reaches may start with it.
  std::vector<std::pair<uint32_t, StackState>> computed_jumps;
};

std::optional<FlowResult> analyse_flow(CodeMap& code, uint32_t offset, const StackState& state, Start start);

}  // namespace wick
