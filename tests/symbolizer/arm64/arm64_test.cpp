// From arm64 files to their tables, and from those through the step to a caller.
#define WICK_ARM64
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gtest/gtest.h>

#include <array>
#include <cstring>

#include "bpf/unwind/step.h"
#include "symbolizer/symbols/plt.h"
#include "symbolizer/unwind/architecture.h"
#include "tests/support/debian_go.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick {
namespace {

constexpr __u64 kStack = 0x7ffc0000;
constexpr __u64 kInLr = 0x401008;
constexpr __u64 kOnStack = 0x402008;
constexpr __u64 kSignature = 0x002b'0000'0000'0000;

// Its tables are looked up by ELF address.
struct Arm64File {
  explicit Arm64File(const std::string& path)
      : elf(ElfFile::open(Fd(::open(path.c_str(), O_RDONLY))).value()),
        table(compile_unwind_table_for(kArm64, elf).value()) {}

  [[nodiscard]] uint32_t offset_of(uint64_t address) const {
    return raw(code_segment(elf.segments(), ElfAddress{address})->to_offset(ElfAddress{address}));
  }

  [[nodiscard]] wick_rule rule_at(uint64_t address) const {
    const wick_pool pool{table.words.data(), table.words.size()};
    wick_rule rule{};
    std::memcpy(&rule, &table.words[wick_find_rule(&pool, &table.layout, offset_of(address))], sizeof(rule));
    return rule;
  }

  ElfFile elf;
  UnwindTable table;
};

class Arm64Step : public testing::Test {
 protected:
  Arm64Step() {
    walk.registers[WICK_SP] = kStack;
    walk.registers[WICK_ARM64_LR] = kInLr;
  }

  [[nodiscard]] uint64_t label(std::string_view name) const {
    for (const NumberedRange& range : symbols.ranges()) {
      if (symbols.name(range.number) == name) return range.start;
    }
    throw std::runtime_error("no such label");
  }

  __u64& at(__u64 offset) { return stack.at(offset / 8); }

  wick_end step(uint64_t address) {
    const wick_rule rule = file.rule_at(address);
    return wick_step(&walk, &memory, &rule);
  }

  __u64 value_of(__u32 reg) {
    __u64 value = 0;
    EXPECT_TRUE(wick_read_register(&walk, &memory, reg, &value));
    return value;
  }

  void expect_caller(uint64_t address, __u64 return_address, __u64 frame_size) {
    ASSERT_EQ(step(address), WICK_END_NOT_YET);
    EXPECT_EQ(walk.pc, return_address - 1);
    EXPECT_EQ(value_of(WICK_SP), kStack + frame_size);
  }

  const Arm64File file{FIXTURE};
  const SymbolTable symbols{file.elf};
  std::array<__u64, 1024> stack{};
  wick_stack_memory memory{kStack, 0b11, reinterpret_cast<const __u8*>(stack.data())};
  wick_walk walk{.address_mask = (1ULL << 48) - 1, .known = WICK_ALL_REGISTERS};
};

TEST_F(Arm64Step, UsesTheLinkRegisterInAPrologueButNeverInACaller) {
  walk.registers[WICK_ARM64_LR] |= kSignature;
  expect_caller(label("signs_prologue"), kInLr, 0);
  EXPECT_EQ(step(label("signs_prologue")), WICK_END_UNSUPPORTED_RULE);
}

TEST_F(Arm64Step, StripsTheSignatureOfASavedReturnAddress) {
  at(0) = 0xf0f0;
  at(8) = kOnStack | kSignature;
  expect_caller(label("signs_body"), kOnStack, 48);
  EXPECT_EQ(value_of(WICK_BP), 0xf0f0U);
}

TEST_F(Arm64Step, FindsSavesAtTheFarEndOfALargeFrame) {
  at(8) = kOnStack;
  expect_caller(label("large"), kOnStack, 0x10000);
}

TEST_F(Arm64Step, EndsInCloneOnlyForTheNewThread) {
  EXPECT_EQ(step(label("clone_call")), WICK_END_ROOT);
  EXPECT_EQ(step(label("thread_start")), WICK_END_ROOT);
  EXPECT_EQ(file.rule_at(label("clone_parent")).flags, WICK_RA_IN_REGISTER);
  walk.registers[WICK_AX] = 1234;
  expect_caller(label("clone_call"), kInLr, 0);
}

TEST_F(Arm64Step, RecoversSpAfterAFrameThatOnlyTheFramePointerDescribes) {
  walk.registers[WICK_BP] = kStack;
  at(0) = kStack + 96;
  at(8) = kInLr | kSignature;
  at(104) = kOnStack;
  expect_caller(label("unbalanced"), kInLr, 16);
  expect_caller(label("signs_body"), kOnStack, 96 + 48);
}

TEST_F(Arm64Step, RestoresTheLinkRegisterFromASignalFrame) {
  // As <asm/sigcontext.h> has them, after a siginfo_t, the head of a ucontext_t and the fault's address.
  const __u64 x0 = 128 + 176 + 8;
  at(x0 + 30 * sizeof(__u64)) = kOnStack;
  at(x0 + 31 * sizeof(__u64)) = kStack + 5000;
  at(x0 + 32 * sizeof(__u64)) = 0x403000;
  ASSERT_EQ(step(label("trampoline") - 1), WICK_END_NOT_YET);
  EXPECT_EQ(walk.pc, 0x403000U);
  expect_caller(label("signs"), kOnStack, 5000);
}

TEST_F(Arm64Step, FollowsCodeWithoutCfi) {
  walk.registers[WICK_BP] = kStack;
  at(8) = kOnStack;
  const wick_walk start = walk;
  for (const char* inside : {"bare_body", "bare_dynamic"}) {
    expect_caller(label(inside), kOnStack, 48);
    walk = start;
  }
  expect_caller(label("bare_return"), kInLr, 0);
}

TEST_F(Arm64Step, GivesNoRuleToCodeThatIsNotUnderstood) {
  EXPECT_EQ(file.rule_at(label("unbalanced")).kind, WICK_RULE_NONE);
  EXPECT_EQ(file.rule_at(label("loses_its_caller")).kind, WICK_RULE_NONE);
}

TEST_F(Arm64Step, NamesAndLeavesPltStubs) {
  constexpr uint64_t kHeader = 32;
  constexpr uint64_t kStub = 24;
  const uint64_t plt = raw(file.elf.section(".plt").value_or(Section{}).address);
  for (uint64_t at = 0; at < 2 * kStub; at += 4) {
    EXPECT_EQ(PltStubs(file.elf, symbols).target(ElfAddress{plt + kHeader + at}),
              at < kStub ? "imported" : "also_imported");
    if (at % kStub < 20) {
      EXPECT_EQ(file.rule_at(plt + kHeader + at).flags, WICK_RA_IN_REGISTER);
    }
  }
  EXPECT_EQ(PltStubs(file.elf, symbols).target(ElfAddress{plt + 8}), "");
  at(8) = kOnStack;
  expect_caller(plt + 8, kOnStack, 16);
}

std::string debians(const std::string& library) { return "/usr/aarch64-linux-gnu/lib/" + library; }

// From the CFA. Nothing where the register is not in memory.
std::optional<int64_t> slot_by_libdw(Dwarf_Frame* frame, int column) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  dwarf_frame_register(frame, column, storage.data(), &operations, &count);
  return count == 2 ? std::optional(static_cast<int64_t>(operations[1].number)) : std::nullopt;
}

std::optional<int64_t> slot_by(const wick_rule& rule, bool is_saved, int16_t offset) {
  if (!is_saved) return std::nullopt;
  return offset - ((rule.flags & WICK_SAVES_FROM_REGISTER) != 0 ? rule.cfa_offset : 0);
}

std::optional<int64_t> return_address_slot(const wick_rule& rule) {
  return slot_by(rule, (rule.flags & WICK_RA_IN_REGISTER) == 0, rule.ra_offset);
}

TEST(Arm64Rules, EveryRowOfLibcAgreesWithLibdw) {
  const Arm64File file(debians("libc.so.6"));
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> cfi(dwarf_getcfi_elf(file.elf.handle()),
                                                            dwarf_cfi_end);
  const Section text = file.elf.section(".text").value_or(Section{});
  size_t rows = 0;
  size_t others = 0;
  for (uint64_t pc = raw(text.address), end = 0; pc < raw(text.address) + text.bytes.size();
       pc = std::max(end, pc + 4)) {
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(cfi.get(), pc, &frame) != 0) continue;
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, free);
    const int return_address_column = dwarf_frame_info(frame, nullptr, &end, nullptr);
    const wick_rule rule = file.rule_at(pc);
    size_t count = 0;
    if (rule.kind != WICK_RULE_CFA) {
      // The start of a thread or a fiber. For an undefined return address libdw gives back the empty array.
      std::array<Dwarf_Op, 3> room{};
      Dwarf_Op* place = nullptr;
      ASSERT_EQ(dwarf_frame_register(frame, return_address_column, room.data(), &place, &count), 0);
      others += rule.kind != WICK_RULE_ROOT || place != room.data() || count != 0;
      continue;
    }
    ++rows;
    Dwarf_Op* cfa = nullptr;
    ASSERT_EQ(dwarf_frame_cfa(frame, &cfa, &count), 0);
    ASSERT_EQ(rule.cfa_register, cfa->number) << pc;
    ASSERT_EQ(rule.cfa_offset, static_cast<int64_t>(cfa->number2)) << pc;
    ASSERT_EQ(return_address_slot(rule), slot_by_libdw(frame, return_address_column)) << pc;
    ASSERT_EQ(slot_by(rule, (rule.flags & WICK_BP_SAVED) != 0, rule.bp_offset), slot_by_libdw(frame, WICK_BP))
        << pc;
  }
  EXPECT_GT(rows, 15000U);
  EXPECT_EQ(others, 0U);
}

void build_go(const char* go, const char* flags, const std::string& output) {
  const test::Outcome built =
      test::run({"env", "-C", test::source_path("tests/e2e/programs/go"), "-u", "GOROOT", "GOARCH=arm64", go,
                 "build", "-buildvcs=false", flags, "-o", output});
  ASSERT_EQ(built.status, 0) << built.err;
}

TEST(Arm64Rules, ThoseFromGosTableAgreeWithItsDebugFrame) {
  if (std::getenv("WICK_ALL_BUILDS") == nullptr) GTEST_SKIP() << "compiles Go's runtime: set WICK_ALL_BUILDS";
  for (const char* go : {"go", test::debian_go()}) {
    const test::TempDir folder;
    // llvm-strip garbles the section names of Go 1.19's programs.
    for (const auto& [name, flags] : {std::pair("whole", "-ldflags="), std::pair("bare", "-ldflags=-s -w")}) {
      ASSERT_NO_FATAL_FAILURE(build_go(go, flags, folder / name));
    }
    const Arm64File file(folder / "bare");
    const ElfFile whole = open_file(folder / "whole").and_then(ElfFile::open).value();
    const SymbolTable names(whole);
    const Fd fd = open_file(folder / "whole").value();
    const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin(fd.get(), DWARF_C_READ), dwarf_end);
    const Section text = file.elf.section(".text").value_or(Section{});
    size_t compared = 0;
    for (uint64_t pc = raw(text.address); pc < raw(text.address) + text.bytes.size(); pc += 4) {
      const wick_rule rule = file.rule_at(pc);
      Dwarf_Frame* frame = nullptr;
      if (rule.kind != WICK_RULE_CFA || rule.cfa_register != WICK_SP ||
          dwarf_cfi_addrframe(dwarf_getcfi(dwarf.get()), pc, &frame) != 0) {
        continue;
      }
      const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, free);
      Dwarf_Op* cfa = nullptr;
      size_t count = 0;
      ASSERT_EQ(dwarf_frame_cfa(frame, &cfa, &count), 0);
      ASSERT_EQ(rule.cfa_offset, static_cast<int64_t>(cfa->number2)) << std::hex << pc;
      // Go calls the return address of its signal handler undefined, to end tracebacks there.
      if (names.find(ElfAddress{pc}).starts_with("runtime.sigtramp")) continue;
      ASSERT_EQ(return_address_slot(rule), slot_by_libdw(frame, WICK_ARM64_LR)) << std::hex << pc;
      ++compared;
    }
    EXPECT_GT(compared, text.bytes.size() / 4 * 95 / 100) << go;
  }
}

TEST_F(Arm64Step, LeadsFromGosPreemptionToAFramelessFunctionAndOnToItsCaller) {
  if (std::getenv("WICK_ALL_BUILDS") == nullptr) GTEST_SKIP() << "compiles Go's runtime: set WICK_ALL_BUILDS";
  for (const char* go : {"go", test::debian_go()}) {
    SCOPED_TRACE(go);
    const test::TempDir folder;
    ASSERT_NO_FATAL_FAILURE(build_go(go, "-ldflags=", folder / "program"));
    const Arm64File program(folder / "program");
    const SymbolTable names(program.elf);
    const auto start = std::ranges::find_if(names.ranges(), [&](const NumberedRange& range) {
      const std::string_view name = names.name(range.number);
      return name == "runtime.asyncPreempt" || name == "runtime.asyncPreempt.abi0";
    });
    ASSERT_NE(start, names.ranges().end());
    // The frame's size is the operand of the first `sub sp, sp, #N`. Then on to the call.
    ByteReader code(program.elf.bytes_at(ElfAddress{start->start}), start->start);
    uint32_t size = 0;
    for (uint32_t word = 0; word >> 26 != 0x25 && !code.failed();) {
      word = code.read<uint32_t>();
      if ((word & 0xffc003ff) == 0xd10003ff && size == 0) size = word >> 10 & 0xfff;
    }
    at(0) = kOnStack;
    at(size) = kInLr;
    walk = {.address_mask = walk.address_mask, .known = WICK_BIT(WICK_SP)};
    walk.registers[WICK_SP] = kStack;

    const wick_rule in_call = program.rule_at(code.address() - 1);
    ASSERT_EQ(wick_step(&walk, &memory, &in_call), WICK_END_NOT_YET);
    EXPECT_EQ(walk.pc, kOnStack);
    expect_caller(label("signs_prologue"), kInLr, size + 16);
  }
}

TEST(Arm64Rules, OnlyWhereAFiberReturnsToIsAPlantedRoot) {
  const Arm64File libc(debians("libc.so.6"));
  const Section text = libc.elf.section(".text").value_or(Section{});
  std::vector<uint64_t> planted;
  for (uint64_t next = raw(text.address) + 4; next < raw(text.address) + text.bytes.size(); next += 4) {
    if (libc.rule_at(next - 1).flags == WICK_PLANTED) planted.push_back(next);
  }
  // Older versions of glibc return to a nop just before it.
  ASSERT_FALSE(planted.empty());
  EXPECT_LE(planted.back() - planted.front(), 4U);
  // It follows setcontext, to which it branches.
  const auto branch = ByteReader(libc.elf.bytes_at(ElfAddress{planted.back() + 4})).read<int32_t>();
  EXPECT_EQ(SymbolTable(libc.elf).find(ElfAddress{planted.back() + 4 + int64_t{branch << 8 >> 13} * 4}),
            "setcontext");
}

TEST(Arm64Rules, WhatIsInferredFromTheLoadersCodeAgreesWithItsCfi) {
  const Arm64File file(debians("ld-linux-aarch64.so.1"));
  RuleMap inferred;
  kArm64.infer_rules(file.elf.bytes(), find_code_layout(file.elf, inferred), inferred);
  const Section text = file.elf.section(".text").value_or(Section{});
  size_t compared = 0;
  for (uint64_t pc = raw(text.address); pc < raw(text.address) + text.bytes.size(); pc += 4) {
    const wick_rule truth = file.rule_at(pc);
    const wick_rule& rule = inferred.at(file.offset_of(pc));
    if (rule.kind != WICK_RULE_CFA || truth.kind != WICK_RULE_CFA) continue;
    ++compared;
    if (rule.cfa_register == truth.cfa_register) {
      EXPECT_EQ(rule.cfa_offset, truth.cfa_offset) << std::hex << pc;
    }
    // Just after a save and a restore, both the register and the slot are right.
    if (return_address_slot(rule) && return_address_slot(truth)) {
      EXPECT_EQ(return_address_slot(rule), return_address_slot(truth)) << std::hex << pc;
    }
  }
  EXPECT_GT(compared, text.bytes.size() / 4 / 3);
}

}  // namespace
}  // namespace wick
