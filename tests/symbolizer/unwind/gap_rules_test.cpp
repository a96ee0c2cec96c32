// Rules for code without CFI: programs/without_cfi.S, start-up files, PLTs and the system's libraries.
#include "symbolizer/unwind/x86_64/gap_rules.h"

#include <gelf.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "symbolizer/unwind/inferred_functions.h"
#include "symbolizer/unwind/x86_64/code_map.h"
#include "symbolizer/unwind/x86_64/instruction.h"
#include "tests/symbolizer/unwind/compiled_file.h"

namespace wick::test {
namespace {

class Assembly : public testing::Test {
 protected:
  CompiledFile file{fixture("without_cfi")};
};

// A worker without them is taken for stuck, and the file then has no table at all.
TEST(Inference, KeepsCausingPageFaultsInCodeThatItHasReadBefore) {
  const auto faults = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
  };
  const std::vector<uint8_t> returns(16, 0xc3);
  const CodeLayout layout;
  const RuleMap no_rules;
  CodeMap code(returns, layout, no_rules);
  ASSERT_TRUE(code.decode(0, returns.size()));
  const int64_t before = faults();
  for (int i = 0; i < 100'000; ++i) ASSERT_TRUE(code.decode(0, returns.size()));
  EXPECT_GE(faults() - before, 20);
}

TEST_F(Assembly, PushesAndPopsAreFollowedOverEveryByte) {
  EXPECT_EQ(file.at("saves_registers"), "sp+8");
  EXPECT_EQ(file.at("after_push"), "sp+16 bx@-16");
  EXPECT_EQ(file.at("in_body", -1), "sp+24 bp@-24 bx@-16");
  for (int byte = 0; byte < 10; ++byte) EXPECT_EQ(file.at("in_body", byte), "sp+48 bp@-24 bx@-16");
  EXPECT_EQ(file.at("after_pop"), "sp+16 bx@-16");
  EXPECT_EQ(file.at("at_return"), "sp+8");
}

TEST_F(Assembly, RegistersAreFoundInTheRedZoneOrReportedLost) {
  EXPECT_EQ(file.at("saved_below_sp"), "sp+8 bx@-16");
  EXPECT_EQ(file.at("after_cpuid"), "sp+8 bx lost");
  EXPECT_EQ(file.at("after_overwrite"), "sp+16 bx lost");
}

TEST_F(Assembly, AFramePointerCarriesAFrameOfUnknownSize) {
  EXPECT_EQ(file.at("after_alloca"), "bp+16 bp@-16");
  EXPECT_EQ(file.at("after_leave"), "sp+8");
}

TEST_F(Assembly, AnyRegisterCarriesARealignedFrameButOnlyAFrameRecordIsPreferredToSp) {
  EXPECT_EQ(file.at("kept_in_bx"), "bx+16 bx@-16");
  EXPECT_EQ(file.at("kept_in_r15"), "r15+16 bx@-16");
  EXPECT_EQ(file.at("beside_buffer"), "sp+48 bp@-16");
}

TEST_F(Assembly, ARealignedStackLeadsBackThroughTheWordThatHoldsTheOldSp) {
  EXPECT_EQ(file.at("kept_on_stack"), "*(sp+24)+16 bp@-16");
  EXPECT_EQ(file.at("kept_at_bp"), "*(bp+24)+16 bp@-16 bx@bp-8");
  EXPECT_EQ(file.at("back_on_old_stack"), "sp+16 bp@-16");
  EXPECT_EQ(file.at("overwrites_old_sp"), "none");
}

TEST_F(Assembly, ACallThatDoesNotReturnEndsItsFunctionWithoutASymbolAfterIt) {
  EXPECT_EQ(file.at("follows_failed_check", -1), "sp+16 bx@-16");
  EXPECT_EQ(file.at("follows_failed_check"), "sp+8");
  EXPECT_EQ(file.at("inside_next_function"), "sp+16 bp@-16");
}

TEST_F(Assembly, AFunctionThatNeverReturnsIsFollowedPastCallsThatDoAndRoundItsLoop) {
  EXPECT_EQ(file.at("runs_main"), "sp+16 bx@-16");
  EXPECT_EQ(file.at("after_main"), "sp+16 bx@-16");
  EXPECT_EQ(file.at("after_unknown_callee"), "none");
  EXPECT_EQ(file.at("in_endless_loop"), "sp+16 bx@-16");
}

TEST_F(Assembly, CloneWithoutAnyCfiHasARootOnlyInTheNewThread) {
  EXPECT_EQ(file.at("clones_a_thread"), "sp+8");
  EXPECT_EQ(file.at("tests_clones_result", -1), "sp+8 or root");
  EXPECT_EQ(file.at("tests_clones_result", 3), "sp+8 or root");
  EXPECT_EQ(file.at("in_new_thread"), "root");
  EXPECT_EQ(file.at("in_parent"), "sp+8");
}

TEST_F(Assembly, TheReturnAddressIsFollowedIntoARegisterAndBack) {
  EXPECT_EQ(file.at("waits_for_child"), "sp+0 ra=dx");
  EXPECT_EQ(file.at("after_vfork"), "sp+8");
}

TEST_F(Assembly, OnlyTheExactAddressOfAFibersExitIsARoot) {
  EXPECT_EQ(file.at("leaves_fiber", -1), "root");
  EXPECT_EQ(file.rule_at(file.address_of("leaves_fiber") - 1).flags, WICK_PLANTED);
  EXPECT_EQ(file.at("leaves_fiber", -2), "none");
}

TEST_F(Assembly, CodeWithoutASymbolIsFoundByACallOrProvenByItsReturn) {
  EXPECT_EQ(file.at("spinning"), "sp+16");
  EXPECT_EQ(file.at("inside_without_symbol"), "sp+16");
}

TEST_F(Assembly, TargetsOfAComputedJumpInheritItsFrame) {
  EXPECT_EQ(file.at("case_that_restores"), "sp+16 bx@-16");
  EXPECT_EQ(file.at("case_that_does_not"), "sp+16");
}

TEST_F(Assembly, ContradictionsAndUnprovenCodeGetNoRule) {
  for (const char* symbol : {"unbalanced", "depths_differ", "switches_stack", "foreign_cold_block",
                             "bare_clone", "in_either_thread", "part.cold"}) {
    EXPECT_EQ(file.at(symbol), "none") << symbol;
  }
  EXPECT_EQ(file.at("foreign_cold_block", -1), "sp+80");
}

TEST_F(Assembly, TheEntryIsARootUpToTheFunctionItCalls) {
  EXPECT_EQ(file.at("_start"), "root");
  EXPECT_EQ(file.at("start_exits", 1), "root");
  EXPECT_EQ(file.at("called_by_start"), "sp+8");
}

TEST_F(Assembly, CloneKeepsItsLastRuleUntilTheParentReturns) {
  EXPECT_EQ(file.at("clone_syscall", -1), "sp+16");
  EXPECT_EQ(file.at("clone_syscall"), "sp+16 or root");
  EXPECT_EQ(file.at("clone_return"), "sp+16 or root");
  EXPECT_EQ(file.at("clone_child"), "root");
}

TEST_F(Assembly, ASignalTrampolineTakesTheByteBeforeItOnlyIfFree) {
  EXPECT_EQ(file.at("free_trampoline", -1), "signal");
  EXPECT_EQ(file.at("free_trampoline", 8), "signal");
  EXPECT_EQ(file.at("tight_trampoline", -1), "sp+8");
  EXPECT_EQ(file.at("tight_trampoline"), "signal");
}

TEST_F(Assembly, AFunctionWithoutASymbolHasAnEntryAndAnEnd) {
  const auto offset_of = [&](const char* symbol) {
    return raw(file.elf().code_segments().at(0).to_offset(ElfAddress{file.address_of(symbol)}));
  };
  const std::vector<CodeRange> functions = infer_functions(file.elf());
  for (const auto& [entry, size] : {std::pair("never_returns", 3), {"without_symbol", 9}}) {
    const auto function = std::ranges::find(functions, offset_of(entry), &CodeRange::begin);
    ASSERT_NE(function, functions.end()) << entry;
    EXPECT_EQ(function->size(), size) << entry;
  }
}

TEST(StartUpFiles, HaveRulesHoweverTheProgramWasLinkedAndStripped) {
  for (const char* name : {"hello", "hello_static", "hello_lld", "hello_huge_gap"}) {
    for (const Sections sections : {Sections::kKept, Sections::kRemoved}) {
      SCOPED_TRACE(testing::Message() << name << (sections == Sections::kKept ? "" : " without sections"));
      const CompiledFile file(fixture(name), sections);
      EXPECT_EQ(file.at("_start"), "root");
      for (const char* symbol : {"main", "_init", "_fini", "frame_dummy", "__do_global_dtors_aux",
                                 "register_tm_clones", "deregister_tm_clones"}) {
        EXPECT_EQ(file.at(symbol), "sp+8") << symbol;
      }
      EXPECT_EQ(file.at("_init", 8), "sp+16");
    }
  }
}

TEST(StartUpFiles, AreNoRootWhenALibrarysEntryPointsAtThem) {
  const CompiledFile file(fixture("library_with_entry"));
  const uint64_t entry = elf64_getehdr(file.elf().handle())->e_entry;
  ASSERT_EQ(entry, file.address_of("deregister_tm_clones"));
  EXPECT_EQ(file.at(entry), "sp+8");
}

TEST(HugeGap, IsLeftToFramePointers) {
  EXPECT_EQ(CompiledFile(fixture("hello_huge_gap")).at("huge"), "none");
}

TEST(Plt, HasTheSameRulesWithAndWithoutCfi) {
  for (const char* name : {"hello", "hello_lld"}) {
    for (const Sections sections : {Sections::kKept, Sections::kRemoved}) {
      const CompiledFile file(fixture(name), sections);
      const uint64_t plt = file.address_of_section(".plt");
      for (const auto& [byte, rule] : {std::pair{0, "sp+16"},
                                       {5, "sp+16"},
                                       {6, "sp+24"},
                                       {11, "sp+24"},
                                       {16, "sp+8"},
                                       {26, "sp+8"},
                                       {27, "sp+16"},
                                       {31, "sp+16"}}) {
        EXPECT_EQ(file.at(plt + byte), rule) << name << " byte " << byte;
      }
    }
  }
}

TEST(Plt, HasRulesWhenSplitForBranchTracking) {
  const CompiledFile file(fixture("hello_lld_ibt"));
  EXPECT_EQ(file.at(file.address_of_section(".plt.sec") + 4), "sp+8");
  EXPECT_EQ(file.at(file.address_of_section(".plt") + 24), "sp+8");
  EXPECT_EQ(file.at(file.address_of_section(".plt") + 25), "sp+16");
}

TEST(Plt, HasRulesInAStaticProgram) {
  const CompiledFile file(fixture("hello_static"));
  EXPECT_EQ(file.at(file.address_of_section(".plt")), "sp+8");
  EXPECT_EQ(file.at(file.address_of_section(".plt") + 16), "sp+8");
}

TEST(SystemLibraries, TheLoadersEntryIsARootPastItsCalls) {
  const CompiledFile loader(system_library("ld-linux-x86-64.so.2"));
  const uint64_t entry = elf64_getehdr(loader.elf().handle())->e_entry;
  for (int byte = 0; byte < 48; ++byte) EXPECT_EQ(loader.at(entry + byte), "root");
}

TEST(SystemLibraries, CloneHasNoHoleBeforeTheNewThreadsRoot) {
  const CompiledFile libc(system_library("libc.so.6"));
  std::set<std::string> rules;
  for (uint64_t at = libc.address_of("clone"); libc.at(at) != "root"; ++at) rules.insert(libc.at(at));
  EXPECT_EQ(rules, (std::set<std::string>{"sp+8", "sp+8 or root"}));
}

TEST(SystemLibraries, GmpsAssemblyHasRules) {
  const CompiledFile gmp(system_library("libgmp.so.10"));
  for (const char* symbol : {"__gmpn_add_n", "__gmpn_mul_basecase", "__gmpn_sqr_basecase"}) {
    EXPECT_EQ(gmp.at(symbol), "sp+8") << symbol;
  }
}

TEST(SystemLibraries, MuslHasRulesForNearlyEveryInstruction) {
  const CompiledFile musl("/lib/ld-musl-x86_64.so.1");
  const Section text = musl.elf().section(".text").value_or(Section{});
  size_t with_rule = 0;
  size_t without = 0;
  for (uint32_t at = 0; const auto instruction = decode_instruction(text.bytes.subspan(at), at);) {
    if (!instruction->is_padding) ++(musl.at(raw(text.address) + at) == "none" ? without : with_rule);
    at = instruction->end;
  }
  EXPECT_GT(with_rule, 50'000);
  EXPECT_LT(without, with_rule / 200);
}

// The compiler's CFI is the oracle: the analysis runs on the same code as if there were none.
TEST(SystemLibraries, InferredRulesAgreeWithHiddenCfi) {
  for (const char* name : {"ld-linux-x86-64.so.2", "libz.so.1", "libelf.so.1", "libsqlite3.so.0"}) {
    SCOPED_TRACE(name);
    const CompiledFile file(system_library(name));
    const RuleMap no_cfi;
    CodeLayout layout = find_code_layout(file.elf(), no_cfi);
    const Segment& segment = *code_segment(file.elf().segments(), FileOffset{layout.segments.at(0).begin});
    uint64_t agreed = 0;
    for (const auto& [code, inferred] : infer_gap_rules(file.elf().bytes(), layout, no_cfi).gaps) {
      for (uint32_t offset = code.begin; offset < code.end; ++offset) {
        const wick_rule truth = file.rule_at(raw(segment.to_address(FileOffset{offset})));
        if (truth.kind != WICK_RULE_CFA || truth.cfa_register != inferred.cfa_register) continue;
        ASSERT_EQ(inferred.cfa_offset, truth.cfa_offset) << std::hex << offset;
        // CFI notes a save late and a restore never, so a slot on one side only is no conflict.
        if (inferred.bp_offset != 0 && truth.bp_offset != 0) {
          ASSERT_EQ(inferred.bp_offset, truth.bp_offset) << std::hex << offset;
        }
        if (inferred.bx_offset != 0 && truth.bx_offset != 0) {
          ASSERT_EQ(inferred.bx_offset, truth.bx_offset) << std::hex << offset;
        }
        ++agreed;
      }
    }
    EXPECT_GT(agreed, segment.size / 10 * 8);
  }
}

}  // namespace
}  // namespace wick::test
