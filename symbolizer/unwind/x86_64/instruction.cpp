#include "symbolizer/unwind/x86_64/instruction.h"

#include <Zydis/Decoder.h>
#include <Zydis/Register.h>

#include <array>

namespace wick {
namespace {

using Effect = Instruction::Effect;
using Flow = Instruction::Flow;
using Register = Instruction::Register;

constexpr uint64_t kClone = 56;
constexpr uint64_t kClone3 = 435;

struct Decoded {
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

Register tracked(ZydisRegister name) {
  if (name == ZYDIS_REGISTER_RSP) return Register::kSp;
  if (name == ZYDIS_REGISTER_RBP) return Register::kBp;
  return name == ZYDIS_REGISTER_RBX ? Register::kBx : Register::kOther;
}

// The operand, if it is all 64 bits of a tracked register.
Register whole_register(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? tracked(operand.reg.value) : Register::kOther;
}

// The register of which the operand is the whole or a part.
ZydisRegister enclosing_register(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return ZYDIS_REGISTER_NONE;
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
}

// The base of a memory operand that is a tracked register plus a constant.
Register memory_base(const ZydisDecodedOperand& operand) {
  const bool plain = operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.index == ZYDIS_REGISTER_NONE &&
                     operand.mem.segment != ZYDIS_REGISTER_FS && operand.mem.segment != ZYDIS_REGISTER_GS;
  return plain ? tracked(operand.mem.base) : Register::kOther;
}

bool is_written(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

std::optional<Flow> flow_of(const Decoded& decoded) {
  const ZydisDecodedOperand& first = decoded.operands[0];
  if (decoded.info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return std::nullopt;
  switch (decoded.info.mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
      return Flow::kCall;
    case ZYDIS_MNEMONIC_SYSCALL:
      return Flow::kSystemCall;
    case ZYDIS_MNEMONIC_JMP:
      if (first.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return Flow::kJump;
      return first.type == ZYDIS_OPERAND_TYPE_MEMORY && first.mem.base == ZYDIS_REGISTER_RIP
                 ? Flow::kJumpThroughGot
                 : Flow::kComputedJump;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
      return Flow::kTrap;
    default:
      break;
  }
  if (decoded.info.meta.category == ZYDIS_CATEGORY_RET) {
    if (decoded.info.mnemonic != ZYDIS_MNEMONIC_RET || decoded.info.operand_count_visible != 0)
      return std::nullopt;
    return Flow::kReturn;
  }
  return decoded.info.raw.imm[0].is_relative != 0 ? Flow::kBranch : Flow::kNext;
}

void set_effect(Instruction& instruction, Effect effect, Register reg, Register base = Register::kOther,
                int64_t amount = 0) {
  instruction.effect = effect;
  instruction.reg = reg;
  instruction.base = base;
  instruction.amount = amount;
}

// Whether an Effect describes all that the instruction does to the tracked registers.
bool describe_exactly(const Decoded& decoded, Instruction& instruction) {
  if (decoded.info.operand_width != 64) return false;
  const ZydisDecodedOperand& second = decoded.operands[1];
  const Register first = whole_register(decoded.operands[0]);
  switch (decoded.info.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
      set_effect(instruction, decoded.info.mnemonic == ZYDIS_MNEMONIC_PUSH ? Effect::kPush : Effect::kPop,
                 first);
      return true;
    case ZYDIS_MNEMONIC_PUSHFQ:
      set_effect(instruction, Effect::kPush, Register::kOther);
      return true;
    case ZYDIS_MNEMONIC_POPFQ:
      set_effect(instruction, Effect::kPop, Register::kOther);
      return true;
    case ZYDIS_MNEMONIC_LEAVE:
      set_effect(instruction, Effect::kLeave, Register::kBp);
      return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
      if (first == Register::kOther || second.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
      set_effect(instruction, Effect::kMove, first, first,
                 decoded.info.mnemonic == ZYDIS_MNEMONIC_ADD ? second.imm.value.s : -second.imm.value.s);
      return true;
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_MOV:
      if (first == Register::kOther) return false;
      if (memory_base(second) == Register::kOther) {
        set_effect(instruction, Effect::kMove, first, whole_register(second));
      } else {
        set_effect(instruction, decoded.info.mnemonic == ZYDIS_MNEMONIC_LEA ? Effect::kMove : Effect::kLoad,
                   first, memory_base(second), second.mem.disp.value);
      }
      return true;
    default:
      return false;
  }
}

void describe_writes(const Decoded& decoded, Instruction& instruction) {
  for (size_t i = 0; i < decoded.info.operand_count; ++i) {
    const ZydisDecodedOperand& operand = decoded.operands[i];
    if (!is_written(operand)) continue;
    const Register written = tracked(enclosing_register(operand));
    instruction.clobbers_sp |= written == Register::kSp;
    instruction.clobbers_bp |= written == Register::kBp;
    instruction.clobbers_bx |= written == Register::kBx;
    if (memory_base(operand) == Register::kOther) continue;
    const bool copies = decoded.info.mnemonic == ZYDIS_MNEMONIC_MOV;
    set_effect(instruction, Effect::kStore, copies ? whole_register(decoded.operands[1]) : Register::kOther,
               memory_base(operand), operand.mem.disp.value);
    instruction.width = operand.size / 8;
  }
}

bool loads_clone_number(const Decoded& decoded) {
  const ZydisDecodedOperand& source = decoded.operands[1];
  return decoded.info.mnemonic == ZYDIS_MNEMONIC_MOV &&
         enclosing_register(decoded.operands[0]) == ZYDIS_REGISTER_RAX &&
         source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
         (source.imm.value.u == kClone || source.imm.value.u == kClone3);
}

}  // namespace

std::optional<Instruction> decode_instruction(Bytes bytes, uint32_t offset) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Decoded decoded{};
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &decoded.info,
                                         decoded.operands.data()))) {
    return std::nullopt;
  }
  const std::optional<Flow> flow = flow_of(decoded);
  if (!flow) return std::nullopt;

  Instruction instruction{.end = offset + decoded.info.length, .flow = *flow};
  if (const auto& immediate = decoded.info.raw.imm[0]; immediate.is_relative != 0) {
    instruction.target = instruction.end + immediate.value.s;
  }
  instruction.is_padding =
      decoded.info.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.info.mnemonic == ZYDIS_MNEMONIC_INT3;
  instruction.loads_clone_number = loads_clone_number(decoded);
  if (*flow == Flow::kNext && !describe_exactly(decoded, instruction)) describe_writes(decoded, instruction);
  return instruction;
}

}  // namespace wick
