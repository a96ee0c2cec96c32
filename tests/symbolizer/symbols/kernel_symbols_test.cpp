#include "symbolizer/symbols/kernel_symbols.h"

#include <gmock/gmock.h>

#include "base/fd.h"

namespace wick {
namespace {

// Modules' symbols come in no order.
constexpr std::string_view kKallsyms =
    "0000000000000000 A fixed_percpu_data\n"
    "ffffffff9a200000 T _stext\n"
    "ffffffff9a200000 t startup_64\n"
    "ffffffff9a2000f0 T __pfx___x64_sys_getpid\n"
    "ffffffff9a200100 t __do_sys_getpid\n"
    "ffffffff9a200100 T __ia32_sys_getpid\n"
    "ffffffff9a200100 T __x64_sys_getpid\n"
    "ffffffff9a200200 t copy_page.isra.0\n"
    "ffffffff9a200300 T _etext\n"
    "ffffffff9a400000 D jiffies\n"
    "ffffffffc0a00100 t ext4_readdir\t[ext4]\n"
    "ffffffffc0a00200 d ext4_table\t[ext4]\n"
    "ffffffffc0a00000 t ext4_open\t[ext4]\n"
    "ffffffffc0b00f00 t tun_last\t[tun]\n"
    "ffffffffc0b10000 t ftrace_trampoline\t[__builtin__ftrace]\n"
    "ffffffffc0b18000 t ftrace_trampoline\t[__builtin__ftrace]\n"
    "ffffffffc0c00000 t bpf_prog_0123456789abcdef_sample\t[bpf]\n";

Result<KernelSymbols> parse(std::string_view text) { return KernelSymbols::read(memory_file(text)->get()); }

class Kallsyms : public testing::Test {
 protected:
  std::string name_at(uint64_t address) const {
    const Symbolized result = kernel_.symbolize(address);
    return result.frames.empty() ? "" : result.frames[0].function + result.frames[0].file;
  }

  KernelSymbols kernel_ = parse(kKallsyms).value();
};

TEST_F(Kallsyms, AliasesGiveWayToTheFunctionsUsualName) {
  EXPECT_EQ(name_at(0xffffffff9a200001), "startup_64");
  EXPECT_EQ(name_at(0xffffffff9a2001ff), "__x64_sys_getpid");
  EXPECT_EQ(name_at(0xffffffff9a200200), "copy_page");
}

TEST_F(Kallsyms, ModulesAndBpfProgramsAreNamedAsTheFile) {
  EXPECT_EQ(name_at(0xffffffffc0a00010), "ext4_open[ext4]");
  EXPECT_EQ(name_at(0xffffffffc0a00110), "ext4_readdir[ext4]");
  EXPECT_EQ(name_at(0xffffffffc0c00010), "bpf_prog_0123456789abcdef_sample[bpf]");
}

TEST_F(Kallsyms, DataAndUnlistedCodeHaveNoFrames) {
  for (const uint64_t address :
       {0x1000UL, 0xffffffff9a200300, 0xffffffff9a400001, 0xffffffffc0a00200, 0xffffffffc0e00000}) {
    EXPECT_EQ(name_at(address), "") << std::hex << address;
  }
}

TEST_F(Kallsyms, CodeThatCameLaterDoesNotGetItsNeighboursName) {
  EXPECT_EQ(name_at(0xffffffffc0b01f00), "tun_last[tun]");
  EXPECT_EQ(name_at(0xffffffffc0b02000), "");
  EXPECT_EQ(name_at(0xffffffffc0b10010), "ftrace_trampoline[__builtin__ftrace]");
  EXPECT_EQ(name_at(0xffffffffc0b12010), "");
}

TEST_F(Kallsyms, AddressesDoNotTellWhereCodeWasLoaded) {
  EXPECT_EQ(kernel_.symbolize(0xffffffff9a200123).address, 0xffffffff81000123);
  EXPECT_EQ(kernel_.symbolize(0xffffffffc0a00123).address, 0xffffffffc0000023);
  EXPECT_EQ(kernel_.symbolize(0xffffffffc0e00123).address, 0xffffffffc0000000);
}

TEST(HiddenKallsyms, IsAnErrorWithItsFix) {
  const Result<KernelSymbols> kernel = parse("0000000000000000 T _stext\n0000000000000000 T _etext\n");
  ASSERT_FALSE(kernel);
  EXPECT_THAT(kernel.error().fix, testing::HasSubstr("kptr_restrict=1"));
}

}  // namespace
}  // namespace wick
