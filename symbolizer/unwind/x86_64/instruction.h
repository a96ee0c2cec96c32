// An x86-64 instruction, reduced to where control goes next and what happens to the general registers. A
// change to one of them that no Effect describes is always reported as a clobber.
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
    kHalt,  // A trap that only hand-written code has.
  };
  using Register = uint8_t;  // DWARF's number, as in a rule.
  static constexpr Register kRegisters = 16;
  static constexpr Register kOther = kRegisters;
  enum class Effect : uint8_t {
    kNone,
    kPush,   // push reg
    kPop,    // pop reg
    kLeave,  // sp = bp; pop bp
    kMove,   // reg = base + amount
    kLoad,   // reg = *(base + amount)
    kStore,  // *(base + amount) = reg, over `width` bytes
  };
  enum class SystemCall : uint8_t { kReturns, kClones, kNeverReturns };

  uint32_t end = 0;  // The file offset of the next instruction.
  Flow flow = Flow::kNext;
  std::optional<int64_t> target;  // A file offset, possibly outside the file.

  Effect effect = Effect::kNone;
  Register reg = kOther;
  Register base = kOther;
  uint16_t width = 0;
  int64_t amount = 0;

  uint16_t clobbers = 0;  // A bit for each register.
  bool is_padding = false;
  std::optional<SystemCall> selects;  // If it writes ax: what a system call with that number does.

  [[nodiscard]] bool falls_through() const {
    return flow == Flow::kNext || flow == Flow::kSystemCall || flow == Flow::kCall || flow == Flow::kBranch;
  }

  // Whether it writes sp, bp, bx or the stack.
  [[nodiscard]] bool changes_frame() const;
};

// The instruction at the start of `bytes`, which lie at `offset` in the file. Nothing for an invalid one, and
// for far transfers and returns that pop arguments, which ordinary functions do not contain.
std::optional<Instruction> decode_instruction(Bytes bytes, uint32_t offset);

}  // namespace wick
