// Compares every row of real libraries with libdw's reading of the same CFI. Both sides are evaluated on
// made-up registers and memory, so the comparison does not depend on how an expression is spelled.
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gtest/gtest.h>
#include <sys/auxv.h>

#include <memory>
#include <vector>

#include "tests/support/environment.h"
#include "tests/symbolizer/unwind/compiled_file.h"

namespace wick::test {
namespace {

constexpr int kPcColumn = 16;

uint64_t register_value(uint64_t number) { return (number + 1) << 36; }
uint64_t memory_at(uint64_t address) { return address * 0x9e3779b97f4a7c15; }

uint64_t combine(uint8_t operation, uint64_t left, uint64_t right) {
  if (operation == DW_OP_plus) return left + right;
  if (operation == DW_OP_mul) return left * right;
  if (operation == DW_OP_and) return left & right;
  if (operation == DW_OP_shl) return left << right;
  EXPECT_EQ(operation, DW_OP_ge);
  return left >= right ? 1 : 0;
}

uint64_t evaluate(std::span<const Dwarf_Op> operations, uint64_t pc, uint64_t cfa) {
  std::vector<uint64_t> stack;
  for (const Dwarf_Op& op : operations) {
    if (op.atom == DW_OP_call_frame_cfa) {
      stack.push_back(cfa);
    } else if (op.atom == DW_OP_bregx) {
      stack.push_back(register_value(op.number) + op.number2);
    } else if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg16) {
      stack.push_back((op.atom == DW_OP_breg16 ? pc : register_value(op.atom - DW_OP_breg0)) + op.number);
    } else if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) {
      stack.push_back(op.atom - DW_OP_lit0);
    } else if (op.atom == DW_OP_plus_uconst) {
      stack.back() += op.number;
    } else if (op.atom == DW_OP_deref) {
      stack.back() = memory_at(stack.back());
    } else {
      const uint64_t right = stack.back();
      stack.pop_back();
      stack.back() = combine(op.atom, stack.back(), right);
    }
  }
  return stack.back();
}

// Nothing where the register is unchanged or undefined.
std::optional<uint64_t> callers_value(Dwarf_Frame* frame, int column, uint64_t cfa) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  EXPECT_EQ(dwarf_frame_register(frame, column, storage.data(), &operations, &count), 0);
  if (count == 0) return std::nullopt;
  if (operations[0].atom == DW_OP_regx) return register_value(operations[0].number);
  if (operations[count - 1].atom == DW_OP_stack_value) return evaluate({operations, count - 1}, 0, cfa);
  return memory_at(evaluate({operations, count}, 0, cfa));
}

uint64_t cfa_by(const wick_rule& rule) {
  uint64_t cfa = register_value(rule.cfa_register) + rule.cfa_offset;
  if ((rule.flags & WICK_CFA_INDEXED) != 0) cfa += register_value(rule.index_register) * 8;
  return (rule.flags & WICK_CFA_DEREF) != 0 ? memory_at(cfa) + rule.cfa_addend : cfa;
}

std::optional<uint64_t> saved_by(const wick_rule& rule, int16_t offset, uint16_t from_bp) {
  if ((rule.flags & from_bp) != 0) return memory_at(register_value(WICK_BP) + offset);
  return offset != 0 ? std::optional(memory_at(cfa_by(rule) + offset)) : std::nullopt;
}

void expect_same_caller(Dwarf_Frame* frame, uint64_t pc, const wick_rule& rule) {
  bool signal = false;
  dwarf_frame_info(frame, nullptr, nullptr, &signal);
  ASSERT_EQ(rule.kind == WICK_RULE_SIGNAL, signal);
  if (signal) return;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  ASSERT_EQ(dwarf_frame_cfa(frame, &operations, &count), 0);
  const uint64_t cfa = evaluate({operations, count}, pc, 0);
  const std::optional<uint64_t> return_address = callers_value(frame, kPcColumn, cfa);
  ASSERT_EQ(rule.kind, return_address ? WICK_RULE_CFA : WICK_RULE_ROOT);
  if (!return_address) return;

  EXPECT_EQ(cfa_by(rule), callers_value(frame, WICK_SP, cfa).value_or(cfa));
  EXPECT_EQ((rule.flags & WICK_RA_IN_REGISTER) != 0 ? register_value(rule.ra_register) : memory_at(cfa - 8),
            return_address);
  // At a `ret` Wick drops saves that count from bp, on purpose. Only longjmp may lose registers.
  if (cfa == register_value(WICK_SP) + 8 && rule.bp_offset == 0 && rule.bx_offset == 0) return;
  if ((rule.flags & WICK_RA_IN_REGISTER) != 0 && (rule.flags & WICK_BP_LOST) != 0) return;
  EXPECT_EQ(saved_by(rule, rule.bp_offset, WICK_BP_FROM_BP), callers_value(frame, WICK_BP, cfa));
  EXPECT_EQ(saved_by(rule, rule.bx_offset, WICK_BX_FROM_BP), callers_value(frame, WICK_BX, cfa));
}

struct Tally {
  size_t rows = 0;
  size_t unsupported = 0;
};

Tally compare_with_libdw(const std::string& path) {
  const CompiledFile file(path);
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> cfi(dwarf_getcfi_elf(file.elf().handle()),
                                                            dwarf_cfi_end);
  Tally tally;
  for (const Segment& segment : file.elf().segments()) {
    for (uint64_t pc = raw(segment.address); segment.executable && segment.holds(ElfAddress{pc});) {
      Dwarf_Frame* frame = nullptr;
      if (dwarf_cfi_addrframe(cfi.get(), pc, &frame) != 0) {
        ++pc;
        continue;
      }
      const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, free);
      Dwarf_Addr end = 0;
      dwarf_frame_info(frame, nullptr, &end, nullptr);
      ++tally.rows;
      // The middle of a row differs from its ends only in a PLT.
      for (const uint64_t at : {pc, pc + (end - pc) / 3, end - 1}) {
        const wick_rule rule = file.rule_at(at);
        // The CFI of a fiber's exit claims a caller, and there is none.
        if (rule.kind == WICK_RULE_ROOT && file.rule_at(pc - 1).flags == WICK_PLANTED) break;
        if (rule.kind == WICK_RULE_UNSUPPORTED) {
          ++tally.unsupported;
          break;
        }
        expect_same_caller(frame, at, rule);
        if (testing::Test::HasFailure()) {
          ADD_FAILURE() << "at 0x" << std::hex << at << ": " << describe(rule);
          return tally;
        }
      }
      pc = end;
    }
  }
  return tally;
}

class LibdwAgreement : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, LibdwAgreement,
                         testing::Values("libc.so.6", "ld-linux-x86-64.so.2", "libcrypto.so.3",
                                         "libstdc++.so.6"));

TEST_P(LibdwAgreement, EveryRowFindsTheSameCaller) {
  const Tally tally = compare_with_libdw(system_library(GetParam()));
  EXPECT_GT(tally.rows, 1000);
  EXPECT_LE(tally.unsupported, 2);  // setcontext.
}

TEST(Vdso, AgreesWithLibdw) {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) GTEST_SKIP() << "this kernel maps no vDSO";
  const size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  const TempDir folder;
  const Tally tally = compare_with_libdw(folder.write("vdso", {reinterpret_cast<const char*>(header), size}));
  EXPECT_GT(tally.rows, 5);
  EXPECT_EQ(tally.unsupported, 0);
}

}  // namespace
}  // namespace wick::test
