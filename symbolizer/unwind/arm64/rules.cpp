// The rules of arm64: for a row of CFI, and for the frames of a Go function.
#include <elf.h>

#include <algorithm>
#include <utility>

#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/arm64/gap_rules.h"
#include "symbolizer/unwind/go_rules.h"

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

constexpr uint32_t kSize = 4;
constexpr uint32_t kSaveFp = 0xf81f83fd;     // stur x29, [sp, #-8]
constexpr uint32_t kSetFp = 0xd10023fd;      // sub x29, sp, #8
constexpr uint32_t kSaveDepth = 0xf90007e4;  // str x4, [sp, #8]
constexpr uint32_t kCallC = 0xd63f0020;      // blr x1

constexpr wick_rule kFrameless{.flags = WICK_RA_IN_REGISTER,
                               .kind = WICK_RULE_CFA,
                               .cfa_register = WICK_ARM64_SP,
                               .ra_register = WICK_ARM64_LR};

uint32_t instruction_at(const GoCode& code, size_t offset) {
  return ByteReader(code.bytes.subspan(std::min(offset, code.bytes.size()))).read<uint32_t>();
}

// `base` is the register that points `distance` bytes below the return address.
wick_rule framed(int32_t frame_size, uint8_t base, int16_t distance) {
  wick_rule rule{.cfa_offset = frame_size + distance,
                 .bp_offset = static_cast<int16_t>(distance - 8),
                 .flags = WICK_SAVES_FROM_REGISTER | WICK_BP_SAVED,
                 .kind = WICK_RULE_CFA,
                 .cfa_register = base};
  rule.ra_offset = distance;
  return rule;
}

// The function through which C calls Go has a frame of its own making, with x29 and x30 at the top.
wick_rule with_record_at_top(int32_t frame_size) {
  wick_rule rule{.cfa_offset = frame_size,
                 .bp_offset = -16,
                 .flags = WICK_BP_SAVED,
                 .kind = WICK_RULE_CFA,
                 .cfa_register = WICK_ARM64_SP};
  rule.ra_offset = -8;
  return rule;
}

// asmcgocall notes the goroutine and its own depth in that stack, just before it calls C. It does not keep
// x29.
void follow_goroutine(const GoCode& code, int32_t frame_size, std::vector<RuleRange>& rules) {
  for (uint32_t at = kSize; at < code.bytes.size(); at += kSize) {
    if (instruction_at(code, at) != kCallC || instruction_at(code, at - kSize) != kSaveDepth) continue;
    wick_rule rule = framed(frame_size, WICK_ARM64_SP, 0);
    rule.flags |= WICK_SP_OF_GOROUTINE;
    return override_rule(rules, {{at, at + kSize}, rule});
  }
}

// Go keeps the return address at sp and the caller's x29 just below it, where x29 then points.
std::vector<RuleRange> go_rules(const GoCode& code) {
  const CodeRange whole{0, code.stretches.back().code.end};
  const auto first = std::ranges::find_if(code.stretches, [](const auto& s) { return s.frame_size != 0; });
  if (first == code.stretches.end()) return {{whole, code.writes_sp ? kUnsupported : kFrameless}};

  const uint32_t saved = first->code.begin + (instruction_at(code, first->code.begin) == kSaveFp ? kSize : 0);
  const bool is_usual = instruction_at(code, saved) == kSetFp;
  std::vector<RuleRange> rules;
  for (const auto& [range, size] : code.stretches) {
    if (size == 0) {
      rules.push_back({range, kFrameless});
    } else if (!is_usual) {
      rules.push_back({range, code.name == "crosscall2" ? with_record_at_top(size) : kUnsupported});
    } else {
      rules.push_back(
          {range, code.writes_sp ? framed(size, WICK_ARM64_FP, 8) : framed(size, WICK_ARM64_SP, 0)});
    }
  }
  if (!is_usual) return rules;

  wick_rule before_fp_is_set = framed(first->frame_size, WICK_ARM64_SP, 0);
  before_fp_is_set.flags = WICK_SAVES_FROM_REGISTER;
  override_rule(rules, {{first->code.begin, saved + kSize}, before_fp_is_set});
  if (code.name == "runtime.asmcgocall") follow_goroutine(code, first->frame_size, rules);
  return rules;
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
    .go_rules = go_rules,
};

}  // namespace wick
