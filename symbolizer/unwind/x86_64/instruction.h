// An x86-64 instruction, reduced to where control goes next and what happens to sp, bp and bx. A change to
// one of the three that no Effect describes is always reported as a clobber.
#pragma once

#include <cstdint>
#include <optional>

#include "symbolizer/elf/byte_reader.h"

namespace wick {

struct Instruction {
  enum class Flow : uint8_t {
    kNext,
    kSystemCall,
    kCall,    // To `target`, if it has one.
    kBranch,  // To `target` or to the next instruction.
    kJump,    // To `target`.
    kJumpThroughGot,
    kComputedJump,
    kReturn,
    kTrap,
  };
  enum class Register : uint8_t { kOther, kSp, kBp, kBx };
  enum class Effect : uint8_t {
    kNone,
    kPush,   // push reg
    kPop,    // pop reg
    kLeave,  // sp = bp; pop bp
    kMove,   // reg = base + amount
    kLoad,   // reg = *(base + amount)
    kStore,  // *(base + amount) = reg, over `width` bytes
  };

  uint32_t end = 0;  // The file offset of the next instruction.
  Flow flow = Flow::kNext;
  std::optional<int64_t> target;  // A file offset, possibly outside the file.

  Effect effect = Effect::kNone;
  Register reg = Register::kOther;
  Register base = Register::kOther;
  uint16_t width = 0;
  int64_t amount = 0;

  bool clobbers_sp = false;
  bool clobbers_bp = false;
  bool clobbers_bx = false;
  bool is_padding = false;
  bool loads_clone_number = false;  // Puts the number of clone or clone3 into ax.

  [[nodiscard]] bool falls_through() const {
    return flow == Flow::kNext || flow == Flow::kSystemCall || flow == Flow::kCall || flow == Flow::kBranch;
  }
};

// The instruction at the start of `bytes`, which lie at `offset` in the file. Nothing for an invalid one, and
// for far transfers and returns that pop arguments, which ordinary functions do not contain.
std::optional<Instruction> decode_instruction(Bytes bytes, uint32_t offset);

}  // namespace wick
