// From a row of arm64 CFI to a rule.
#include <elf.h>

#include <utility>

#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/arm64/gap_rules.h"
#include "symbolizer/unwind/arm64/go_frames.h"

namespace wick {
namespace {

using Kind = Saved::Kind;

constexpr wick_rule kUnsupported{.kind = WICK_RULE_UNSUPPORTED};

wick_rule to_rule(const FrameState& state, uint64_t return_address_column) {
  Saved return_address = state.return_address;
  if (return_address.kind == Kind::kUndefined) return {.kind = WICK_RULE_ROOT};
  const Cfa& cfa = state.cfa;
  if (!state.sp_is_cfa() || cfa.kind != Cfa::Kind::kRegister || cfa.base >= WICK_ARM64_REGISTERS ||
      !std::in_range<int32_t>(cfa.offset)) {
    return kUnsupported;
  }
  wick_rule rule{.cfa_offset = static_cast<int32_t>(cfa.offset),
                 .kind = WICK_RULE_CFA,
                 .cfa_register = static_cast<uint8_t>(cfa.base)};

  const auto is_far = [](const Saved& saved) {
    return saved.kind == Kind::kAtCfa && saved.value < INT16_MIN;
  };
  const int64_t origin = is_far(return_address) || is_far(state.bp) ? -cfa.offset : 0;
  if (origin != 0) rule.flags |= WICK_SAVES_FROM_REGISTER;
  const auto is_in_reach = [&](const Saved& saved) {
    return saved.kind == Kind::kAtCfa && saved.value >= origin + INT16_MIN &&
           saved.value <= origin + INT16_MAX;
  };

  if (return_address.kind == Kind::kUnchanged)
    return_address = {Kind::kInRegister, static_cast<int64_t>(return_address_column)};
  if (return_address.is_in_one_of(WICK_ARM64_REGISTERS)) {
    rule.flags |= WICK_RA_IN_REGISTER;
    rule.ra_register = static_cast<uint8_t>(return_address.value);
  } else if (is_in_reach(return_address)) {
    rule.ra_offset = static_cast<int16_t>(return_address.value - origin);
  } else {
    return kUnsupported;
  }

  if (is_in_reach(state.bp)) {
    rule.flags |= WICK_BP_SAVED;
    rule.bp_offset = static_cast<int16_t>(state.bp.value - origin);
  } else if (state.bp.kind != Kind::kUnchanged) {
    rule.flags |= WICK_BP_LOST;
  }
  return rule;
}

}  // namespace

// Compilers use expressions only for frames whose size depends on the length of SVE's vectors.
constinit const Architecture kArm64{
    .elf_machine = EM_AARCH64,
    .sp_column = WICK_ARM64_SP,
    .bp_column = WICK_ARM64_FP,
    .bx_column = UINT64_MAX,
    .cfa_from_expression = [](Bytes) { return Cfa{}; },
    .saved_from_expression = [](Bytes) { return Saved{Kind::kUnknown}; },
    .to_rule = to_rule,
    .infer_rules = arm64::infer_rules,
    .go_rules = arm64::go_rules,
};

}  // namespace wick
