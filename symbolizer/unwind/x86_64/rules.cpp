// From a row of x86-64 CFI to a rule.
#include <dwarf.h>
#include <elf.h>

#include <initializer_list>
#include <optional>
#include <utility>

#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/x86_64/gap_rules.h"
#include "symbolizer/unwind/x86_64/go_frames.h"

namespace wick {
namespace {

constexpr uint8_t kPcColumn = 16;
constexpr wick_rule kUnsupported{.kind = WICK_RULE_UNSUPPORTED};

// Moves past `operations` only if all of them come next.
bool accept_all(ByteReader& reader, std::initializer_list<uint8_t> operations) {
  ByteReader ahead = reader;
  for (const uint8_t operation : operations) {
    if (!ahead.accept(operation)) return false;
  }
  reader = ahead;
  return true;
}

// Moves past one of `count` consecutive opcodes, and returns its distance from the first.
std::optional<uint8_t> accept_one_of(ByteReader& reader, uint8_t first, uint8_t count) {
  ByteReader ahead = reader;
  const auto distance = static_cast<uint8_t>(ahead.byte() - first);
  if (distance >= count) return std::nullopt;
  reader = ahead;
  return distance;
}

// + ((pc & 15) >= N) << 3
bool read_plt_term(ByteReader& reader, Cfa& cfa) {
  const std::optional<uint8_t> pushed_from = accept_one_of(reader, DW_OP_lit0, 16);
  cfa.kind = Cfa::Kind::kPlt;
  cfa.pushed_from = pushed_from.value_or(0);
  return pushed_from && accept_all(reader, {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus});
}

// [[+ index * 8] deref [+ addend]]
bool read_deref_terms(ByteReader& reader, Cfa& cfa) {
  if (reader.at_end()) return true;
  cfa.kind = Cfa::Kind::kDeref;
  if (const std::optional<uint8_t> index = accept_one_of(reader, DW_OP_breg0, WICK_REGISTERS)) {
    if (!accept_all(reader, {0, DW_OP_lit8, DW_OP_mul, DW_OP_plus})) return false;
    cfa.kind = Cfa::Kind::kIndexed;
    cfa.index = *index;
  }
  if (!reader.accept(DW_OP_deref)) return false;
  if (reader.accept(DW_OP_plus_uconst)) cfa.addend = static_cast<int64_t>(reader.uleb());
  return true;
}

// Returns the flags for bp or bx, and sets its offset.
uint16_t translate(const Saved& saved, int16_t& offset, uint16_t from_bp, uint16_t lost) {
  if (saved.kind == Saved::Kind::kUnchanged) return 0;
  const bool at_bp = saved.kind == Saved::Kind::kAtBp;
  const bool at_cfa = saved.kind == Saved::Kind::kAtCfa && saved.value != 0;
  if (!(at_bp || at_cfa) || !std::in_range<int16_t>(saved.value)) return lost;
  offset = static_cast<int16_t>(saved.value);
  return at_bp ? from_bp : 0;
}

// longjmp holds its target's sp and pc in registers, and its CFA is the jump buffer.
wick_rule jump_rule(const FrameState& state) {
  if (!state.sp.is_in_one_of(WICK_REGISTERS) || !state.return_address.is_in_one_of(WICK_REGISTERS))
    return kUnsupported;
  return {.flags = WICK_RA_IN_REGISTER | WICK_BP_LOST | WICK_BX_LOST,
          .kind = WICK_RULE_CFA,
          .cfa_register = static_cast<uint8_t>(state.sp.value),
          .ra_register = static_cast<uint8_t>(state.return_address.value)};
}

Cfa cfa_from_expression(Bytes expression) {
  ByteReader reader(expression);
  const std::optional<uint8_t> base = accept_one_of(reader, DW_OP_breg0, WICK_REGISTERS);
  if (!base) return {};
  Cfa cfa{.kind = Cfa::Kind::kRegister, .base = *base, .offset = reader.sleb()};
  const bool known = accept_all(reader, {DW_OP_breg0 + kPcColumn, 0, DW_OP_lit15, DW_OP_and})
                         ? read_plt_term(reader, cfa)
                         : read_deref_terms(reader, cfa);
  return known && reader.at_end() && !reader.failed() ? cfa : Cfa{};
}

Saved saved_from_expression(Bytes expression) {
  ByteReader reader(expression);
  if (!reader.accept(DW_OP_breg6)) return {Saved::Kind::kUnknown};
  const int64_t offset = reader.sleb();
  return {reader.at_end() && !reader.failed() ? Saved::Kind::kAtBp : Saved::Kind::kUnknown, offset};
}

wick_rule to_rule(const FrameState& state, uint64_t /*return_address_column*/) {
  if (state.return_address.kind == Saved::Kind::kUndefined) return {.kind = WICK_RULE_ROOT};
  if (!state.sp_is_cfa()) return jump_rule(state);

  const Cfa& cfa = state.cfa;
  if (cfa.kind == Cfa::Kind::kUnknown || cfa.base >= WICK_REGISTERS || !std::in_range<int32_t>(cfa.offset) ||
      !std::in_range<int16_t>(cfa.addend)) {
    return kUnsupported;
  }
  wick_rule rule{.cfa_offset = static_cast<int32_t>(cfa.offset),
                 .cfa_addend = static_cast<int16_t>(cfa.addend),
                 .kind = WICK_RULE_CFA,
                 .cfa_register = static_cast<uint8_t>(cfa.base),
                 .index_register = cfa.index};
  if (cfa.kind == Cfa::Kind::kDeref) rule.flags = WICK_CFA_DEREF;
  if (cfa.kind == Cfa::Kind::kIndexed) rule.flags = WICK_CFA_DEREF | WICK_CFA_INDEXED;

  // There lies the callee's return address, which would lead back to this frame.
  const bool is_below_sp = cfa.kind == Cfa::Kind::kRegister && cfa.base == WICK_SP && cfa.offset < 8;
  if (state.return_address.is_in_one_of(WICK_REGISTERS)) {
    rule.flags |= WICK_RA_IN_REGISTER;
    rule.ra_register = static_cast<uint8_t>(state.return_address.value);
  } else if (state.return_address.kind != Saved::Kind::kAtCfa || state.return_address.value != -8 ||
             is_below_sp) {
    return kUnsupported;
  }

  // At the `ret` of a realigned function GCC still counts from bp, which by then is the caller's.
  const bool frame_is_gone = cfa.kind == Cfa::Kind::kRegister && cfa.base == WICK_SP && cfa.offset == 8;
  if (frame_is_gone && state.bp.kind == Saved::Kind::kAtBp) return rule;

  rule.flags |= translate(state.bp, rule.bp_offset, WICK_BP_FROM_BP, WICK_BP_LOST);
  rule.flags |= translate(state.bx, rule.bx_offset, WICK_BX_FROM_BP, WICK_BX_LOST);
  return rule;
}

void infer_rules(Bytes file, const CodeLayout& layout, RuleMap& rules) {
  rules.fill(infer_gap_rules(file, layout, rules));
}

}  // namespace

constinit const Architecture kX86_64{
    .elf_machine = EM_X86_64,
    .sp_column = WICK_SP,
    .bp_column = WICK_BP,
    .bx_column = WICK_BX,
    .cfa_from_expression = cfa_from_expression,
    .saved_from_expression = saved_from_expression,
    .to_rule = to_rule,
    .infer_rules = infer_rules,
    .go_rules = x86_64_go_rules,
};

}  // namespace wick
