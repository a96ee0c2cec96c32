#include "symbolizer/unwind/x86_64/stack_state.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace wick {
namespace {

constexpr int32_t kMadeUpFrom = 1 << 29;
constexpr int32_t kMadeUpSp = 1 << 30;

}  // namespace

bool StackState::execute(const Instruction& instruction) {
  using Effect = Instruction::Effect;
  const Depth operand = depth_of(instruction.base, instruction.amount);
  switch (instruction.effect) {
    case Effect::kNone:
      break;
    case Effect::kPush:
      push(instruction.reg);
      break;
    case Effect::kLeave:
      assign(WICK_SP, depths_[WICK_BP]);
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
  for (uint16_t rest = instruction.clobbers; rest != 0; rest &= rest - 1)
    assign(std::countr_zero(rest), std::nullopt);
  if (!depths_[WICK_SP]) make_up_sp();

  system_call_ = instruction.selects.value_or(system_call_);
  if (const Depth sp = depths_[WICK_SP]; sp && instruction.flow == Instruction::Flow::kCall)
    forget_slots(INT32_MIN, -int64_t{*sp});
  return finds_caller();
}

bool StackState::merge(const StackState& other) {
  const bool sp_differs =
      true_depth(WICK_SP) && other.true_depth(WICK_SP) && depths_[WICK_SP] != other.depths_[WICK_SP];
  for (Register reg = 0; reg < Instruction::kRegisters; ++reg) {
    if (depths_[reg] != other.depths_[reg]) depths_[reg].reset();
  }
  for (const auto member : {&StackState::bp_, &StackState::bx_}) {
    Preserved& ours = this->*member;
    ours.in_register &= (other.*member).in_register;
    if (ours.slot != (other.*member).slot) ours.slot = 0;
  }
  if (link_ != other.link_) link_ = {};
  system_call_ = std::max(system_call_, other.system_call_);
  return return_register_ == other.return_register_ && (!sp_differs || has_frame_record()) && finds_caller();
}

std::array<StackState, 4> StackState::narrowings() const {
  const auto narrow = [](Preserved value, bool to_slot) {
    if (!value.in_register || value.slot == 0) return value;
    return to_slot ? Preserved{false, value.slot} : Preserved{};
  };
  StackState bare;
  bare.link_ = link_;
  for (const Register reg : {Register{WICK_SP}, cfa_register()}) bare.depths_.at(reg) = depths_.at(reg);
  std::array states{bare, bare, bare, bare};
  for (size_t i = 0; i < states.size(); ++i) {
    states[i].bp_ = narrow(bp_, (i & 1) == 0);
    states[i].bx_ = narrow(bx_, (i & 2) == 0);
  }
  return states;
}

wick_rule StackState::to_rule() const {
  const Register base = cfa_register();
  wick_rule rule{.cfa_offset = depth_of(base, 0).value_or(0),
                 .kind = WICK_RULE_CFA,
                 .cfa_register = base,
                 .ra_register = return_register_.value_or(0)};
  if (!true_depth(base)) {
    rule.flags = WICK_CFA_DEREF;
    rule.cfa_offset += link_.slot;
    rule.cfa_addend = static_cast<int16_t>(link_.depth);
  }
  if (return_register_) rule.flags |= WICK_RA_IN_REGISTER;
  rule.flags |= locate(bp_, rule.bp_offset, WICK_BP_FROM_BP, WICK_BP_LOST);
  rule.flags |= locate(bx_, rule.bx_offset, WICK_BX_FROM_BP, WICK_BX_LOST);
  return rule;
}

// Returns a rule's flags for bp or bx, and sets its offset.
uint16_t StackState::locate(const Preserved& value, int16_t& offset, uint16_t from_bp, uint16_t lost) const {
  if (value.slot != 0 && std::in_range<int16_t>(value.slot)) {
    offset = static_cast<int16_t>(value.slot);
    return 0;
  }
  if (value.in_register) return 0;
  const Depth distance = value.slot != 0 ? depth_of(WICK_BP, -int64_t{value.slot}) : std::nullopt;
  if (!distance || !std::in_range<int16_t>(*distance)) return lost;
  offset = static_cast<int16_t>(*distance);
  return from_bp;
}

bool StackState::agrees_with(const wick_rule& rule) const {
  if (const wick_rule ours = to_rule(); std::memcmp(&ours, &rule, sizeof(rule)) == 0) return true;
  if (rule.kind != WICK_RULE_CFA || (rule.flags & ~(WICK_BP_LOST | WICK_BX_LOST)) != 0 || return_register_)
    return false;
  const auto finds = [&](const Preserved& value, int16_t offset, uint16_t lost) {
    return (rule.flags & lost) != 0 || (offset == 0 ? value.in_register : value.slot == offset);
  };
  return true_depth(rule.cfa_register) == rule.cfa_offset && finds(bp_, rule.bp_offset, WICK_BP_LOST) &&
         finds(bx_, rule.bx_offset, WICK_BX_LOST);
}

StackState::Depth StackState::depth_of(Register base, int64_t displacement) const {
  const Depth depth = base < depths_.size() ? depths_[base] : std::nullopt;
  if (!depth || !std::in_range<int32_t>(*depth - displacement)) return std::nullopt;
  return *depth - displacement;
}

StackState::Depth StackState::true_depth(Register reg) const {
  const Depth depth = depth_of(reg, 0);
  return depth < kMadeUpFrom ? depth : std::nullopt;
}

// A frame record stays right where a path that moves sp went unseen. A walk knows sp, bp and bx in any frame,
// and the other registers only in a leaf.
StackState::Register StackState::cfa_register() const {
  if (has_frame_record()) return WICK_BP;
  for (const Register reg : {WICK_SP, WICK_BP, WICK_BX}) {
    if (true_depth(reg)) return reg;
  }
  for (const Register reg : {WICK_BP, WICK_SP}) {
    if (link_.slot != 0 && depths_[reg]) return reg;
  }
  Register reg = 0;
  while (reg < Instruction::kRegisters && !true_depth(reg)) ++reg;
  return reg;
}

// Below a depth of 8 the return address has left the stack.
bool StackState::finds_caller() const {
  if (return_register_) return return_register_ != Instruction::kOther && depths_[WICK_SP] == 0;
  return depths_[WICK_SP].value_or(8) >= 8 && cfa_register() != Instruction::kOther;
}

StackState::Preserved* StackState::preserved(Register reg) {
  if (reg == WICK_BP) return &bp_;
  return reg == WICK_BX ? &bx_ : nullptr;
}

void StackState::assign(Register reg, Depth depth) {
  if (reg == Instruction::kOther) return;
  if (const Depth sp = depths_[WICK_SP]; reg == WICK_SP && sp && depth)
    forget_slots(-int64_t{*sp}, -int64_t{*depth});
  depths_[reg] = depth;
  if (return_register_ == reg) return_register_ = Instruction::kOther;
  if (Preserved* value = preserved(reg)) value->in_register = false;
}

// What counted from an earlier such depth no longer fits.
void StackState::make_up_sp() {
  for (Depth& depth : depths_) {
    if (depth >= kMadeUpFrom) depth.reset();
  }
  forget_slots(INT32_MIN, -kMadeUpFrom);
  depths_[WICK_SP] = kMadeUpSp;
}

void StackState::load(Register reg, Depth from) {
  assign(reg, link_.slot != 0 && from == -link_.slot ? Depth(link_.depth) : std::nullopt);
  if (Preserved* value = preserved(reg)) value->in_register = value->slot != 0 && from == -value->slot;
}

void StackState::store(Register reg, Depth to, int64_t width) {
  if (!to) return;
  forget_slots(-int64_t{*to} - 7, width - *to);
  Preserved* value = preserved(reg);
  if (value != nullptr && value->in_register && value->slot == 0 && *to > 8) value->slot = -*to;
  const Depth address = true_depth(reg);
  if (*to >= kMadeUpFrom && link_.slot == 0 && address && std::in_range<int16_t>(*address))
    link_ = {-*to, *address};
}

void StackState::push(Register reg) {
  if (return_register_ == reg) return_register_.reset();
  assign(WICK_SP, depth_of(WICK_SP, -8));
  store(reg == WICK_SP ? Instruction::kOther : reg, depths_[WICK_SP], 8);
}

void StackState::pop(Register reg) {
  const bool takes_return_address = only_return_address_left();
  load(reg, depths_[WICK_SP]);
  if (reg != WICK_SP) assign(WICK_SP, depth_of(WICK_SP, 8));
  if (takes_return_address) return_register_ = preserved(reg) == nullptr ? reg : Instruction::kOther;
}

// Forgets the slots that start from CFA + begin up to CFA + end.
void StackState::forget_slots(int64_t begin, int64_t end) {
  for (Preserved* value : {&bp_, &bx_}) {
    if (value->slot >= begin && value->slot < end) value->slot = 0;
  }
  if (link_.slot >= begin && link_.slot < end) link_ = {};
}

}  // namespace wick
