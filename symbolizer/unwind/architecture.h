// What compiling an unwind table must know about a kind of CPU. Each has a folder of its own.
#pragma once

#include <cstdint>
#include <vector>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/frame_state.h"
#include "symbolizer/unwind/rule_map.h"

namespace wick {

struct GoCode;

struct Architecture {
  uint16_t elf_machine;
  uint8_t word_size = 8;

  // The DWARF columns that FrameState tracks.
  uint64_t sp_column;
  uint64_t bp_column;
  uint64_t bx_column;

  // The meaning of the operand of DW_CFA_def_cfa_expression, and of DW_CFA_expression.
  Cfa (*cfa_from_expression)(Bytes expression);
  Saved (*saved_from_expression)(Bytes expression);

  // For Cfa::Kind::kPlt, the rule before the entry's push.
  wick_rule (*to_rule)(const FrameState& state, uint64_t return_address_column);

  // Adds what the instructions say and the CFI does not. Every range in `layout` must lie within `file`.
  void (*infer_rules)(Bytes file, const CodeLayout& layout, RuleMap& rules);
  // The functions that this finds, in order. May be null.
  std::vector<CodeRange> (*infer_functions)(Bytes file, const CodeLayout& layout, const RuleMap& rules);

  // In order and without gaps, for offsets from the function's entry. It has at least one stretch.
  std::vector<RuleRange> (*go_rules)(const GoCode& code);
};

extern const Architecture kX86_64;  // Built only for x86-64, since it needs Zydis.
extern const Architecture kI386;    // Likewise. It has only CFI: no infer_rules and no go_rules.
extern const Architecture kArm64;

#ifdef __aarch64__
inline constexpr const Architecture& kThisArchitecture = kArm64;
#else
inline constexpr const Architecture& kThisArchitecture = kX86_64;
#endif

}  // namespace wick
