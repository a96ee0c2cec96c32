// What particular instructions of x86-64 and arm64 mean. The rest of the analysis knows no opcode.
#pragma once

#include <optional>

#include "analysis/code/machine_instruction.h"

namespace wick {

struct OpcodeTraits {
  bool is_padding = false;
  bool is_system_call = false;
  bool divides = false;
  bool is_atomic = false;        // Or a fence.
  bool is_scalar_float = false;  // Arithmetic on one floating-point number.
  bool is_vector = false;        // Work on several numbers at once.
  bool adds_floats = false;      // Or multiplies them: the compiler may not reorder either.
};

OpcodeTraits traits_of(InstructionSet set, const MachineInstruction& instruction);

// constant + base + (index << shift), or what is done with it. Enough to follow the code of a `switch`.
struct Formula {
  enum class Kind : uint8_t {
    kSum,      // The result.
    kLoad,     // The result is `width` bytes from there.
    kMask,     // The result is at most `constant`.
    kCompare,  // `base`, or memory if that is 0, with `constant`.
  };
  Kind kind = Kind::kSum;
  RegisterId base = 0;
  RegisterId index = 0;
  uint32_t shift = 0;
  uint64_t constant = 0;
  uint32_t width = 0;
  bool extends_sign = false;
};

// The result of an indirect jump is where it goes.
std::optional<Formula> formula_of(InstructionSet set, const MachineInstruction& instruction);

}  // namespace wick
