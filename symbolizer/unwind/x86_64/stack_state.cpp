#include "symbolizer/unwind/x86_64/stack_state.h"

#include <utility>

namespace wick {

bool StackState::execute(const Instruction& instruction) {
  using Effect = Instruction::Effect;
  const Depth operand = depth_of(instruction.base, instruction.amount);
  switch (instruction.effect) {
    case Effect::kNone:
      break;
    case Effect::kPush:
      assign(Register::kSp, depth_of(Register::kSp, -8));
      store(instruction.reg, sp_depth_, 8);
      break;
    case Effect::kLeave:
      assign(Register::kSp, bp_depth_);
      [[fallthrough]];
    case Effect::kPop:
      pop(instruction.reg);
      break;
    case Effect::kMove:
      assign(instruction.reg, operand);
      break;
    case Effect::kLoad:
      load(instruction.reg, operand);
      break;
    case Effect::kStore:
      store(instruction.reg, operand, instruction.width);
      break;
  }
  if (instruction.clobbers_sp) assign(Register::kSp, std::nullopt);
  if (instruction.clobbers_bp) assign(Register::kBp, std::nullopt);
  if (instruction.clobbers_bx) assign(Register::kBx, std::nullopt);

  about_to_clone_ |= instruction.loads_clone_number;
  if (instruction.flow == Instruction::Flow::kCall) {
    about_to_clone_ = false;
    if (sp_depth_) forget_slots(INT16_MIN, -*sp_depth_);
  }
  // A new thread continues from here on another stack.
  if (instruction.flow == Instruction::Flow::kSystemCall && about_to_clone_) return false;
  return finds_cfa();
}

bool StackState::merge(const StackState& other) {
  if (sp_depth_ != other.sp_depth_) sp_depth_.reset();
  if (bp_depth_ != other.bp_depth_) bp_depth_.reset();
  for (const auto member : {&StackState::bp_, &StackState::bx_}) {
    Preserved& ours = this->*member;
    ours.in_register &= (other.*member).in_register;
    if (ours.slot != (other.*member).slot) ours.slot = 0;
  }
  about_to_clone_ |= other.about_to_clone_;
  return finds_cfa();
}

std::array<StackState, 4> StackState::narrowings() const {
  const auto narrow = [](Preserved value, bool to_slot) {
    if (!value.in_register || value.slot == 0) return value;
    return to_slot ? Preserved{false, value.slot} : Preserved{};
  };
  std::array states{*this, *this, *this, *this};
  for (size_t i = 0; i < states.size(); ++i) {
    states[i].bp_ = narrow(bp_, (i & 1) == 0);
    states[i].bx_ = narrow(bx_, (i & 2) == 0);
  }
  return states;
}

wick_rule StackState::to_rule() const {
  // A frame pointer is preferred, since it stays right where a path that moves sp went unseen.
  wick_rule rule{.cfa_offset = static_cast<int32_t>(bp_depth_.value_or(sp_depth_.value_or(0))),
                 .bp_offset = bp_.slot,
                 .bx_offset = bx_.slot,
                 .kind = WICK_RULE_CFA,
                 .cfa_register = static_cast<uint8_t>(bp_depth_ ? WICK_BP : WICK_SP)};
  if (!bp_.in_register && bp_.slot == 0) rule.flags |= WICK_BP_LOST;
  if (!bx_.in_register && bx_.slot == 0) rule.flags |= WICK_BX_LOST;
  return rule;
}

bool StackState::agrees_with(const wick_rule& rule) const {
  if (rule.kind != WICK_RULE_CFA || (rule.flags & ~(WICK_BP_LOST | WICK_BX_LOST)) != 0) return false;
  const auto finds = [&](const Preserved& value, int16_t offset, uint16_t lost) {
    return (rule.flags & lost) != 0 || (offset == 0 ? value.in_register : value.slot == offset);
  };
  const bool same_cfa = (rule.cfa_register == WICK_SP && sp_depth_ == rule.cfa_offset) ||
                        (rule.cfa_register == WICK_BP && bp_depth_ == rule.cfa_offset);
  return same_cfa && finds(bp_, rule.bp_offset, WICK_BP_LOST) && finds(bx_, rule.bx_offset, WICK_BX_LOST);
}

StackState::Depth StackState::depth_of(Register base, int64_t displacement) const {
  Depth depth;
  if (base == Register::kSp) depth = sp_depth_;
  if (base == Register::kBp) depth = bp_depth_;
  if (!depth || !std::in_range<int32_t>(*depth - displacement)) return std::nullopt;
  return *depth - displacement;
}

// Below a depth of 8 the return address has left the stack.
bool StackState::finds_cfa() const { return sp_depth_ ? *sp_depth_ >= 8 : bp_depth_.has_value(); }

StackState::Preserved* StackState::preserved(Register reg) {
  if (reg == Register::kBp) return &bp_;
  return reg == Register::kBx ? &bx_ : nullptr;
}

void StackState::assign(Register reg, Depth depth) {
  if (reg == Register::kSp) {
    if (sp_depth_ && depth) forget_slots(-*sp_depth_, -*depth);
    sp_depth_ = depth;
  }
  if (reg == Register::kBp) bp_depth_ = depth;
  if (Preserved* value = preserved(reg)) value->in_register = false;
}

void StackState::load(Register reg, Depth from) {
  assign(reg, std::nullopt);
  if (Preserved* value = preserved(reg)) value->in_register = value->slot != 0 && from == -value->slot;
}

void StackState::store(Register reg, Depth to, int64_t width) {
  if (!to) return;
  forget_slots(-*to - 7, -*to + width);
  Preserved* value = preserved(reg);
  if (value != nullptr && value->in_register && value->slot == 0 && *to > 8 && *to <= INT16_MAX) {
    value->slot = static_cast<int16_t>(-*to);
  }
}

void StackState::pop(Register reg) {
  load(reg, sp_depth_);
  assign(Register::kSp, depth_of(Register::kSp, 8));
}

// Forgets the slots that start from CFA + begin up to CFA + end.
void StackState::forget_slots(int64_t begin, int64_t end) {
  for (Preserved* value : {&bp_, &bx_}) {
    if (value->slot >= begin && value->slot < end) value->slot = 0;
  }
}

}  // namespace wick
