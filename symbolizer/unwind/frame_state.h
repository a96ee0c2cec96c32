// One row of DWARF's call frame table, cut down to the registers that a walk tracks. Whatever a
// rule cannot say exactly becomes WICK_RULE_UNSUPPORTED or a lost register, never a guess.
#pragma once

#include <cstdint>

namespace wick {

// How to compute the canonical frame address.
struct Cfa {
  enum class Kind : uint8_t {
    kUnknown,
    kRegister,  // base + offset
    kDeref,     // *(base + offset) + addend
    kIndexed,   // *(base + offset + index * 8) + addend
    kPlt,       // base + offset, and a word more from byte `pushed_from` of each 16-byte PLT entry
  };

  Kind kind = Kind::kUnknown;
  uint8_t index = 0;
  uint8_t pushed_from = 0;
  uint64_t base = 0;
  int64_t offset = 0;
  int64_t addend = 0;
};

// Where the caller's value of a register is.
struct Saved {
  enum class Kind : uint8_t {
    kUnchanged,
    kUndefined,
    kAtCfa,       // *(CFA + value)
    kAtBp,        // *(bp + value)
    kAtSp,        // *(sp + value)
    kCfaPlus,     // CFA + value
    kInRegister,  // The register numbered `value`.
    kUnknown,
  };

  Kind kind = Kind::kUnchanged;
  int64_t value = 0;

  [[nodiscard]] bool is_in_one_of(int64_t registers) const {
    return kind == Kind::kInRegister && value >= 0 && value < registers;
  }
};

struct FrameState {
  Cfa cfa;
  // The last offset given outside an expression. Hand-written code leaves an expression with
  // DW_CFA_def_cfa_register alone, and means this offset.
  int64_t plain_offset = 0;
  Saved return_address;
  Saved sp;
  Saved bp;
  Saved bx;

  [[nodiscard]] bool sp_is_cfa() const {
    return sp.kind == Saved::Kind::kUnchanged || (sp.kind == Saved::Kind::kCfaPlus && sp.value == 0);
  }
};

}  // namespace wick
