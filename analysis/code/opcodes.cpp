#include "analysis/code/opcodes.h"

#include <re2/re2.h>

#include <bit>

namespace wick {
namespace {

using Kind = Formula::Kind;

// Of LLVM's names.
struct Patterns {
  RE2 padding, system_call, divides, atomic, scalar_float, vector, adds_floats;
};

const Patterns& patterns_of(InstructionSet set) {
  static const Patterns x86 = {
      "NOOP.*|INT3",
      "SYSCALL",
      "I?DIV(8|16|32|64)[rm].*|V?DIV[SP][SDH].*|DIVR?_F.*",
      "XCHG[0-9]+rm|MFENCE",
      "V?(ADD|SUB|MUL|DIV|SQRT|MIN|MAX|FN?M(ADD|SUB)[0-9]*)S[SD].*",
      "V?(ADD|SUB|MUL|DIV|SQRT|MIN|MAX|CMP|FN?M(ADD|SUB)[0-9]*)P[SD].*|"
      "V?P(ADD|SUB|MUL|MADD|CMP|MIN|MAX|AND|OR|SHUF|SLL|SRL|SRA|SAD|AVG|ERM|CLMUL|TERNLOG).*|V?(AES|SHA1|"
      "SHA256).*|"
      "V?MOV(DQ[AU]|[AU]P[SD]|NT).*(rm|mr).*",
      "V?(ADD|SUB|MUL|FN?M(ADD|SUB)[0-9]*)[SP][SD].*",
  };
  static const Patterns arm64 = {
      "UDF",
      "SVC",
      "[SUF]DIV.*",
      "(CAS|SWP|LD(ADD|CLR|EOR|SET|[SU]MAX|[SU]MIN)|STL?X[RP]|DMB).*",
      "F(N?M(ADD|SUB)|ADD|SUB|N?MUL|DIV|SQRT|M(IN|AX)(NM)?)[HSD]r+",
      ".*(v(2|4|8|16)[if][0-9]+|_Z).*|(LD|ST)([1-4]|U?RQ|N?PQ).*",
      "F(N?M(ADD|SUB)|ADD|SUB|N?MUL|ML[AS]).*",
  };
  return set == InstructionSet::kX8664 ? x86 : arm64;
}

// An x86 memory operand is five of LLVM's: base, scale, index, displacement and segment.
Formula x86_memory(const MachineInstruction& instruction, size_t first, Kind kind, uint32_t width = 0) {
  const MachineOperand* const at = &instruction.operands.at(first);
  return {kind,
          at[0].id,
          at[2].id,
          static_cast<uint32_t>(std::countr_zero(static_cast<uint32_t>(at[1].value))),
          instruction.data.value_or(at[3].value),
          width,
          instruction.opcode.starts_with("MOVSX")};
}

std::optional<Formula> x86_formula(const MachineInstruction& instruction) {
  static const RE2 copy("MOV(32|64)rr(_REV)?|MOV[SZ]X(32|64)rr.*|CDQE|JMP64r(_NT)?");
  static const RE2 load("MOV(32|64)rm");
  static const RE2 widening_load("MOV[SZ]X(?:32|64)rm(8|16|32)");
  static const RE2 with_number("(AND|CMP|MOV)(8|16|32|64)[rm]?i(8|16|32)?");
  const std::string& name = instruction.opcode;
  const std::vector<MachineOperand>& operands = instruction.operands;
  const RegisterId source = instruction.reads.empty() ? 0 : instruction.reads.front().id;
  if (name == "LEA64r") return x86_memory(instruction, 1, Kind::kSum);
  if (uint32_t bits = 0; RE2::FullMatch(name, load, &bits) || RE2::FullMatch(name, widening_load, &bits))
    return x86_memory(instruction, 1, Kind::kLoad, bits / 8);
  if (name == "JMP64m" || name == "JMP64m_NT") return x86_memory(instruction, 0, Kind::kLoad, 8);
  if (name == "ADD64rr" || name == "ADD64rr_REV") return Formula{Kind::kSum, operands[1].id, operands[2].id};
  if (RE2::FullMatch(name, copy))
    return Formula{.base = source, .extends_sign = name == "CDQE" || name.starts_with("MOVSX")};
  if (!RE2::FullMatch(name, with_number)) return std::nullopt;

  // LLVM extends the sign of an immediate, and a byte is compared as unsigned.
  const auto number =
      static_cast<uint64_t>(name[3] == '8' ? operands.back().value & 0xff : operands.back().value);
  if (name.starts_with("CMP"))
    return Formula{
        .kind = Kind::kCompare, .base = instruction.loads ? RegisterId{} : source, .constant = number};
  return Formula{.kind = name.starts_with("AND") ? Kind::kMask : Kind::kSum, .constant = number};
}

std::optional<Formula> arm64_formula(const MachineInstruction& instruction) {
  static const RE2 indexed_load("LDR(S?)([BHWX])[BHWX]?ro[WX]");
  const std::string& name = instruction.opcode;
  const std::vector<MachineOperand>& operands = instruction.operands;
  const auto last = operands.empty() ? 0 : static_cast<uint32_t>(operands.back().value);
  if (instruction.data) return Formula{.constant = *instruction.data};
  if (name == "BR") return Formula{.base = operands[0].id};
  if ((name == "ORRWrs" || name == "ORRXrs") && operands[1].id == 0 && last == 0)
    return Formula{.base = operands[2].id};
  if (name == "ADDXri" && last == 0)
    return Formula{.base = operands[1].id, .constant = static_cast<uint64_t>(operands[2].value)};
  if (name == "ADDXrs" && last < 64) return Formula{Kind::kSum, operands[1].id, operands[2].id, last};
  if (name == "ADDXrx") {
    // Three bits of shift, two of width, and one for the sign.
    return Formula{
        .base = operands[1].id, .index = operands[2].id, .shift = last & 7, .extends_sign = last >= 32};
  }
  if (name == "SUBSWri" || name == "SUBSXri")
    return Formula{
        .kind = Kind::kCompare, .base = operands[1].id, .constant = static_cast<uint64_t>(operands[2].value)};
  if (name == "ANDWri" || name == "ANDXri") {
    // The operand is still encoded.
    const char* const number = instruction.text.c_str() + instruction.text.rfind('#') + 1;
    return Formula{.kind = Kind::kMask, .constant = std::strtoull(number, nullptr, 0)};
  }
  std::string sign;
  char size = 0;
  if (!RE2::FullMatch(name, indexed_load, &sign, &size)) return std::nullopt;
  const auto log_width = static_cast<uint32_t>(std::string_view("BHWX").find(size));
  return Formula{Kind::kLoad, operands[1].id,  operands[2].id, last * log_width,
                 0,           1U << log_width, !sign.empty()};
}

}  // namespace

OpcodeTraits traits_of(InstructionSet set, const MachineInstruction& instruction) {
  const Patterns& patterns = patterns_of(set);
  const auto is = [&](const RE2& pattern) { return RE2::FullMatch(instruction.opcode, pattern); };
  return {.is_padding = is(patterns.padding) || instruction.text == "nop" || instruction.bytes == "\x66\x90",
          .is_system_call = is(patterns.system_call),
          .divides = is(patterns.divides),
          .is_atomic = is(patterns.atomic) || instruction.text.starts_with("lock "),
          .is_scalar_float = is(patterns.scalar_float),
          .is_vector = is(patterns.vector),
          .adds_floats = is(patterns.adds_floats)};
}

std::optional<Formula> formula_of(InstructionSet set, const MachineInstruction& instruction) {
  return set == InstructionSet::kX8664 ? x86_formula(instruction) : arm64_formula(instruction);
}

}  // namespace wick
