#include "symbolizer/unwind/x86_64/instruction.h"

#include <Zydis/Decoder.h>
#include <Zydis/Register.h>

#include <array>

#include "bpf/unwind/machine.h"

namespace wick {
namespace {

using Effect = Instruction::Effect;
using Flow = Instruction::Flow;
using Register = Instruction::Register;
using SystemCall = Instruction::SystemCall;

constexpr Register kOther = Instruction::kOther;
constexpr uint16_t kWrittenByKernel = 1 << WICK_AX | 1 << WICK_CX | 1 << WICK_R11;
constexpr uint16_t kWrittenByCallee = kWrittenByKernel | 1 << WICK_DX | 1 << WICK_SI | 1 << WICK_DI |
                                      1 << WICK_R8 | 1 << WICK_R9 | 1 << WICK_R10;

struct Decoded {
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

Register tracked(ZydisRegister name) {
  constexpr std::array<Register, 8> kFirst{WICK_AX, WICK_CX, WICK_DX, WICK_BX,
                                           WICK_SP, WICK_BP, WICK_SI, WICK_DI};
  if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return kOther;
  const size_t number = name - ZYDIS_REGISTER_RAX;
  return number < kFirst.size() ? kFirst.at(number) : number;
}

// The operand, if it is all 64 bits of a tracked register.
Register whole_register(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? tracked(operand.reg.value) : kOther;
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
  return plain ? tracked(operand.mem.base) : kOther;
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
      return Flow::kHalt;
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

void set_effect(Instruction& instruction, Effect effect, Register reg, Register base = kOther,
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
      set_effect(instruction, Effect::kPush, kOther);
      return true;
    case ZYDIS_MNEMONIC_POPFQ:
      set_effect(instruction, Effect::kPop, kOther);
      return true;
    case ZYDIS_MNEMONIC_LEAVE:
      set_effect(instruction, Effect::kLeave, WICK_BP);
      return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
      if (first == kOther || second.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
      set_effect(instruction, Effect::kMove, first, first,
                 decoded.info.mnemonic == ZYDIS_MNEMONIC_ADD ? second.imm.value.s : -second.imm.value.s);
      return true;
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_MOV:
      if (first == kOther) return false;
      if (memory_base(second) == kOther) {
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
    if (written != kOther) instruction.clobbers |= 1 << written;
    if (memory_base(operand) == kOther) continue;
    const bool copies = decoded.info.mnemonic == ZYDIS_MNEMONIC_MOV;
    set_effect(instruction, Effect::kStore, copies ? whole_register(decoded.operands[1]) : kOther,
               memory_base(operand), operand.mem.disp.value);
    instruction.width = operand.size / 8;
  }
}

SystemCall system_call_in(const ZydisDecodedOperand& number) {
  constexpr uint64_t kSignalReturn = 15;
  constexpr uint64_t kClone = 56;
  constexpr uint64_t kExit = 60;
  constexpr uint64_t kExitGroup = 231;
  constexpr uint64_t kClone3 = 435;
  const uint64_t value = number.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? number.imm.value.u : 0;
  if (value == kClone || value == kClone3) return SystemCall::kClones;
  return value == kSignalReturn || value == kExit || value == kExitGroup ? SystemCall::kNeverReturns
                                                                         : SystemCall::kReturns;
}

bool writes(const Instruction& instruction, Register reg) {
  const bool has_destination = instruction.effect != Effect::kPush && instruction.effect != Effect::kStore;
  return (instruction.clobbers & 1 << reg) != 0 || (has_destination && instruction.reg == reg);
}

}  // namespace

bool Instruction::changes_frame() const {
  const bool stores = effect == Effect::kStore && (base == WICK_SP || base == WICK_BP);
  return stores || effect == Effect::kPush || effect == Effect::kPop || writes(*this, WICK_SP) ||
         writes(*this, WICK_BP) || writes(*this, WICK_BX);
}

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
  if (*flow == Flow::kNext && !describe_exactly(decoded, instruction)) describe_writes(decoded, instruction);
  if (*flow == Flow::kCall) instruction.clobbers = kWrittenByCallee;
  if (*flow == Flow::kSystemCall) instruction.clobbers = kWrittenByKernel;
  if (*flow == Flow::kBranch) describe_writes(decoded, instruction);  // `loop` counts in cx.
  if (writes(instruction, WICK_AX)) {
    const bool copies = decoded.info.mnemonic == ZYDIS_MNEMONIC_MOV;
    instruction.selects = copies ? system_call_in(decoded.operands[1]) : SystemCall::kReturns;
  }
  return instruction;
}

}  // namespace wick
