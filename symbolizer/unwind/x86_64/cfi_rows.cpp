#include "symbolizer/unwind/x86_64/cfi_rows.h"

#include <dwarf.h>

#include <initializer_list>
#include <optional>
#include <utility>

namespace wick {
namespace {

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

// + ((pc & 15) >= N) * word size
bool read_plt_term(ByteReader& reader, uint8_t word_size, Cfa& cfa) {
  const std::optional<uint8_t> pushed_from = accept_one_of(reader, DW_OP_lit0, 16);
  cfa.kind = Cfa::Kind::kPlt;
  cfa.pushed_from = pushed_from.value_or(0);
  const uint8_t shift = word_size == 8 ? DW_OP_lit3 : DW_OP_lit2;
  return pushed_from && accept_all(reader, {DW_OP_ge, shift, DW_OP_shl, DW_OP_plus});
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
wick_rule jump_rule(const X86Cfi& cfi, const FrameState& state) {
  if (!state.sp.is_in_one_of(cfi.pc_column) || !state.return_address.is_in_one_of(cfi.pc_column))
    return kUnsupported;
  return {.flags = WICK_RA_IN_REGISTER | WICK_BP_LOST | WICK_BX_LOST,
          .kind = WICK_RULE_CFA,
          .cfa_register = cfi.registers.at(state.sp.value),
          .ra_register = cfi.registers.at(state.return_address.value)};
}

// The 32-bit vDSO describes its signal trampolines by where the kernel's sigcontext has each register. This
// is the distance from sp to the interrupted sp, which lies 7 words before ip.
std::optional<int32_t> sp_in_sigcontext(const FrameState& state) {
  constexpr int64_t kFromSpToIp = 28;
  const Cfa& cfa = state.cfa;
  const Saved& ip = state.return_address;
  if (cfa.base != kCompatibilityMode.column_of(WICK_SP) || !std::in_range<int16_t>(cfa.offset) ||
      !std::in_range<int16_t>(ip.value)) {
    return std::nullopt;
  }
  if (cfa.kind == Cfa::Kind::kDeref && ip.kind == Saved::Kind::kAtSp && ip.value - kFromSpToIp == cfa.offset)
    return cfa.offset;
  if (cfa.kind == Cfa::Kind::kRegister && ip.kind == Saved::Kind::kAtCfa &&
      state.sp.kind == Saved::Kind::kAtCfa && ip.value - kFromSpToIp == state.sp.value) {
    return cfa.offset + state.sp.value;
  }
  return std::nullopt;
}

}  // namespace

Cfa X86Cfi::cfa_from_expression(Bytes expression) const {
  ByteReader reader(expression);
  const std::optional<uint8_t> base = accept_one_of(reader, DW_OP_breg0, pc_column);
  if (!base) return {};
  Cfa cfa{.kind = Cfa::Kind::kRegister, .base = *base, .offset = reader.sleb()};
  const uint8_t push_pc = DW_OP_breg0 + pc_column;
  const bool known = accept_all(reader, {push_pc, 0, DW_OP_lit15, DW_OP_and})
                         ? read_plt_term(reader, word_size, cfa)
                         : read_deref_terms(reader, cfa);
  if (cfa.kind == Cfa::Kind::kIndexed && word_size != 8) return {};
  return known && reader.at_end() && !reader.failed() ? cfa : Cfa{};
}

Saved X86Cfi::saved_from_expression(Bytes expression) const {
  ByteReader reader(expression);
  const std::optional<uint8_t> base = accept_one_of(reader, DW_OP_breg0, pc_column);
  const int64_t offset = reader.sleb();
  if (!base || !reader.at_end() || reader.failed()) return {Saved::Kind::kUnknown};
  if (registers.at(*base) == WICK_SP) return {Saved::Kind::kAtSp, offset};
  return {registers.at(*base) == WICK_BP ? Saved::Kind::kAtBp : Saved::Kind::kUnknown, offset};
}

wick_rule X86Cfi::to_rule(const FrameState& state) const {
  if (const std::optional<int32_t> offset = word_size == 4 ? sp_in_sigcontext(state) : std::nullopt)
    return {.cfa_offset = *offset, .kind = WICK_RULE_SIGNAL};
  if (state.return_address.kind == Saved::Kind::kUndefined) return {.kind = WICK_RULE_ROOT};
  if (!state.sp_is_cfa()) return jump_rule(*this, state);

  const Cfa& cfa = state.cfa;
  if (cfa.kind == Cfa::Kind::kUnknown || cfa.base >= pc_column || !std::in_range<int32_t>(cfa.offset) ||
      !std::in_range<int16_t>(cfa.addend)) {
    return kUnsupported;
  }
  wick_rule rule{.cfa_offset = static_cast<int32_t>(cfa.offset),
                 .cfa_addend = static_cast<int16_t>(cfa.addend),
                 .kind = WICK_RULE_CFA,
                 .cfa_register = registers.at(cfa.base),
                 .index_register = cfa.index};
  if (cfa.kind == Cfa::Kind::kDeref) rule.flags = WICK_CFA_DEREF;
  if (cfa.kind == Cfa::Kind::kIndexed) rule.flags = WICK_CFA_DEREF | WICK_CFA_INDEXED;

  const bool is_from_sp = cfa.kind == Cfa::Kind::kRegister && rule.cfa_register == WICK_SP;
  // There lies the callee's return address, which would lead back to this frame.
  const bool is_below_sp = is_from_sp && cfa.offset < word_size;
  if (state.return_address.is_in_one_of(pc_column)) {
    rule.flags |= WICK_RA_IN_REGISTER;
    rule.ra_register = registers.at(state.return_address.value);
  } else if (state.return_address.kind != Saved::Kind::kAtCfa || state.return_address.value != -word_size ||
             is_below_sp) {
    return kUnsupported;
  }

  // At the `ret` of a realigned function GCC still counts from bp, which by then is the caller's.
  const bool frame_is_gone = is_from_sp && cfa.offset == word_size;
  if (frame_is_gone && state.bp.kind == Saved::Kind::kAtBp) return rule;

  rule.flags |= translate(state.bp, rule.bp_offset, WICK_BP_FROM_BP, WICK_BP_LOST);
  rule.flags |= translate(state.bx, rule.bx_offset, WICK_BX_FROM_BP, WICK_BX_LOST);
  return rule;
}

}  // namespace wick
