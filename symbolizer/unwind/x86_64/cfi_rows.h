// From a row of x86's CFI to its rule. 32-bit and 64-bit code differ in the size of a word, and in the
// numbers that DWARF gives their registers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "bpf/unwind/rule.h"
#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/unwind/frame_state.h"

namespace wick {

struct X86Cfi {
  uint8_t word_size;
  uint8_t pc_column;                              // It follows those of the registers.
  std::array<uint8_t, WICK_REGISTERS> registers;  // A rule's number for each column.

  [[nodiscard]] constexpr uint64_t column_of(uint8_t reg) const {
    return std::ranges::find(registers, reg) - registers.begin();
  }

  // As in Architecture.
  [[nodiscard]] Cfa cfa_from_expression(Bytes expression) const;
  [[nodiscard]] Saved saved_from_expression(Bytes expression) const;
  [[nodiscard]] wick_rule to_rule(const FrameState& state) const;
};

inline constexpr X86Cfi kLongMode{
    8,
    16,
    {WICK_AX, WICK_DX, WICK_CX, WICK_BX, WICK_SI, WICK_DI, WICK_BP, WICK_SP, WICK_R8, WICK_R9, WICK_R10,
     WICK_R11, WICK_R12, WICK_R13, WICK_R14, WICK_R15}};
inline constexpr X86Cfi kCompatibilityMode{
    4, 8, {WICK_AX, WICK_CX, WICK_DX, WICK_BX, WICK_SP, WICK_BP, WICK_SI, WICK_DI}};

}  // namespace wick
