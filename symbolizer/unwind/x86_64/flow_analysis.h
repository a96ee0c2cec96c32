// Follows control flow from one place in code without CFI and works out the frame at each instruction. It is
// all or nothing: one contradiction on any path, and no instruction gets a rule.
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
};

struct FlowResult {
  std::vector<RuleRange> rules;
  std::vector<uint32_t> callees;
  // The frame at each jump whose target is computed. Code that nothing else reaches may start with it.
  std::vector<std::pair<uint32_t, StackState>> computed_jumps;
};

std::optional<FlowResult> analyse_flow(CodeMap& code, uint32_t offset, const StackState& state, Start start);

}  // namespace wick
