#include "symbolizer/unwind/cfa_program.h"

#include <dwarf.h>

#include "symbolizer/unwind/unwind_limits.h"

namespace wick {

constexpr uint8_t kNegateRaStateWithPc = 0x2c;

FrameState initial_state(const Architecture& architecture, const Cie& cie) {
  const FrameState empty;
  CfaProgram program(architecture, cie, empty, ByteReader(cie.instructions), ElfAddress{});
  return program.next_row() == CfaProgram::kToTheEnd ? program.state() : empty;
}

uint64_t CfaProgram::next_row() {
  while (!reader_.at_end()) {
    const uint64_t advance = execute(reader_.byte());
    if (advance == 0 || reader_.failed()) continue;
    location_ += advance;
    return advance;
  }
  if (reader_.failed()) state_ = {};
  return kToTheEnd;
}

uint64_t CfaProgram::execute(uint8_t opcode) {
  // Three instructions hold an operand in their low six bits.
  const uint8_t operand = opcode & 0x3f;
  switch (opcode == operand ? opcode : opcode - operand) {
    case DW_CFA_advance_loc:
      return operand * cie_.code_alignment;
    case DW_CFA_advance_loc1:
      return reader_.byte() * cie_.code_alignment;
    case DW_CFA_advance_loc2:
      return reader_.read<uint16_t>() * cie_.code_alignment;
    case DW_CFA_advance_loc4:
      return reader_.read<uint32_t>() * cie_.code_alignment;
    case DW_CFA_set_loc:
      return set_location();
    case DW_CFA_offset:
      save(operand, {Saved::Kind::kAtCfa, scaled(reader_.uleb())});
      return 0;
    case DW_CFA_restore:
      restore(operand);
      return 0;
    case DW_CFA_remember_state:
      remember_state();
      return 0;
    case DW_CFA_restore_state:
      restore_state();
      return 0;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression:
      change_cfa(opcode);
      return 0;
    case DW_CFA_GNU_args_size:
      reader_.uleb();
      return 0;
    case DW_CFA_nop:
    // These two say whether the return address is signed. The step strips a signature in any case.
    case DW_CFA_AARCH64_negate_ra_state:
    case kNegateRaStateWithPc:
      return 0;
    default:
      change_register(opcode);
      return 0;
  }
}

uint64_t CfaProgram::set_location() {
  const uint64_t location = reader_.encoded_pointer(cie_.pointer_encoding);
  if (location < location_) reader_.fail();
  return location - location_;
}

void CfaProgram::change_cfa(uint8_t opcode) {
  Cfa& cfa = state_.cfa;
  if (opcode == DW_CFA_def_cfa_expression) {
    cfa = architecture_.cfa_from_expression(reader_.take(reader_.uleb()));
    return;
  }
  const bool sets_register = opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf;
  if (sets_register) cfa = {.kind = Cfa::Kind::kRegister, .base = reader_.uleb()};
  if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset) {
    state_.plain_offset = static_cast<int64_t>(reader_.uleb());
  } else if (opcode != DW_CFA_def_cfa_register) {
    state_.plain_offset = scaled(reader_.sleb());
  }
  if (cfa.kind == Cfa::Kind::kRegister) cfa.offset = state_.plain_offset;
}

void CfaProgram::change_register(uint8_t opcode) {
  using Kind = Saved::Kind;
  const uint64_t column = reader_.uleb();
  switch (opcode) {
    case DW_CFA_offset_extended:
      return save(column, {Kind::kAtCfa, scaled(reader_.uleb())});
    case DW_CFA_offset_extended_sf:
      return save(column, {Kind::kAtCfa, scaled(reader_.sleb())});
    case DW_CFA_GNU_negative_offset_extended:
      return save(column, {Kind::kAtCfa, scaled(-reader_.uleb())});
    case DW_CFA_val_offset:
      return save(column, {Kind::kCfaPlus, scaled(reader_.uleb())});
    case DW_CFA_val_offset_sf:
      return save(column, {Kind::kCfaPlus, scaled(reader_.sleb())});
    case DW_CFA_restore_extended:
      return restore(column);
    case DW_CFA_undefined:
      return save(column, {Kind::kUndefined});
    case DW_CFA_same_value:
      return save(column, {Kind::kUnchanged});
    case DW_CFA_register: {
      const uint64_t holder = reader_.uleb();
      return save(column,
                  holder == column ? Saved{} : Saved{Kind::kInRegister, static_cast<int64_t>(holder)});
    }
    case DW_CFA_expression:
      return save(column, architecture_.saved_from_expression(reader_.take(reader_.uleb())));
    case DW_CFA_val_expression:
      reader_.take(reader_.uleb());
      return save(column, {Kind::kUnknown});
    default:
      return reader_.fail();
  }
}

void CfaProgram::save(uint64_t column, Saved saved) {
  if (const auto member = tracked(column)) state_.*member = saved;
}

void CfaProgram::restore(uint64_t column) {
  if (const auto member = tracked(column)) state_.*member = initial_.*member;
}

void CfaProgram::remember_state() {
  if (remembered_.size() == unwind_limits::kRememberedStates) return reader_.fail();
  remembered_.push_back(state_);
}

void CfaProgram::restore_state() {
  if (remembered_.empty()) return reader_.fail();
  state_ = remembered_.back();
  remembered_.pop_back();
}

Saved FrameState::* CfaProgram::tracked(uint64_t column) const {
  if (column == cie_.return_address_column) return &FrameState::return_address;
  if (column == architecture_.bp_column) return &FrameState::bp;
  if (column == architecture_.bx_column) return &FrameState::bx;
  return column == architecture_.sp_column ? &FrameState::sp : nullptr;
}

// Unsigned, so that an absurd factor wraps and does not overflow.
int64_t CfaProgram::scaled(uint64_t factor) const {
  return static_cast<int64_t>(factor * static_cast<uint64_t>(cie_.data_alignment));
}

}  // namespace wick
