// One decoded instruction, in terms that are the same on x86-64 and arm64.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wick {

enum class InstructionSet : uint8_t { kX8664, kArm64 };

inline const char* name_of(InstructionSet set) { return set == InstructionSet::kX8664 ? "x86-64" : "arm64"; }

// Overlapping registers, such as al and rax, have one id. 0 is none, or one that carries no result: rip, xzr.
using RegisterId = uint16_t;

struct RegisterUse {
  RegisterId id = 0;
  std::string name;
};

struct MachineOperand {
  RegisterId id = 0;
  int64_t value = 0;  // Of an immediate.
};

enum class ControlFlow : uint8_t {
  kNext,
  kCall,
  kBranch,  // To the target or to the next instruction.
  kJump,    // Without a target it is indirect.
  kStop,    // A return, a trap, or bytes that are no instruction.
};

struct MachineInstruction {
  uint64_t address = 0;
  std::string bytes;
  std::string text;
  std::string opcode;  // LLVM's name, such as ADD64rr. Empty if the bytes are no instruction.
  std::vector<MachineOperand> operands;  // In LLVM's order, results first.
  std::vector<RegisterUse> reads;
  std::vector<RegisterUse> writes;
  ControlFlow flow = ControlFlow::kNext;
  std::optional<uint64_t> target;  // Of a direct call, branch or jump.
  std::optional<uint64_t> data;    // What an operand relative to the instruction's own address points to.
  bool loads = false;
  bool stores = false;

  [[nodiscard]] uint64_t end() const { return address + bytes.size(); }
};

}  // namespace wick
