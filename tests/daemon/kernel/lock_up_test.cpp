#include "daemon/kernel/lock_up.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/daemon/kernel/made_up_types.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

constexpr UserCopyCalls kTakesTheLock{.copies = 16, .lookups = 16};
constexpr UserCopyCalls kTakesNoLock{.copies = 16, .lookups = 0};

KernelBuild enterprise() {
  return {"5.14.0-611.5.1.el9_7.x86_64", "#1 SMP PREEMPT_DYNAMIC", "(gcc (GCC) 11.5.0)"};
}

std::string verdict(const KernelBuild& build, const Result<UserCopyCalls>& calls,
                    const BtfTypes& types = made_up_types()) {
  const Result<> outcome = check_lock_up(build, types, [&] { return calls; });
  return outcome ? "safe" : outcome.error().message;
}

TEST(LockUp, AVersionWithTheFixNeedsNoTrial) {
  for (const char* release : {"6.1.36", "6.3.10", "6.12.9+deb12-cloud-amd64", "7.0.0"})
    EXPECT_EQ(verdict({release, "#1 SMP"}, fail("not tried")), "safe") << release;
}

TEST(LockUp, TheTrialDecidesForAnyOtherVersion) {
  for (const char* release : {"2.6.61", "5.14.0-611.5.1.el9_7.x86_64", "6.1.35", "6.2.16", "6.3.9-arch1-1"}) {
    EXPECT_EQ(verdict({release, "#1 SMP"}, kTakesNoLock), "safe") << release;
    EXPECT_THAT(verdict({release, "#1 SMP"}, kTakesTheLock), HasSubstr("can lock up")) << release;
  }
}

TEST(LockUp, DebiansPatchLevelIsInItsVersionString) {
  EXPECT_NE(verdict({"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"}, kTakesTheLock),
            "safe");
  EXPECT_EQ(
      verdict({"6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-2 (2023-07-27)"}, fail("not tried")),
      "safe");
}

TEST(LockUp, ALookupByAnInterruptIsNotTheTrials) {
  EXPECT_EQ(verdict(enterprise(), UserCopyCalls{.copies = 16, .lookups = 1}), "safe");
}

TEST(LockUp, AKernelThatCannotBeCheckedIsRefusedWithTheReason) {
  EXPECT_THAT(verdict(enterprise(), fail("it has no kprobes")),
              HasSubstr("cannot be checked: it has no kprobes"));
  EXPECT_THAT(verdict(enterprise(), UserCopyCalls{}), HasSubstr("kprobes do not see the reads"));
  EXPECT_THAT(verdict({"6.1.20", "#1 SMP", "(clang version 16.0.0)"}, kTakesNoLock), HasSubstr("clang"));
}

TEST(LockUp, AKernelThatDoesNotCheckCopiesNeedsNoTrial) {
  EXPECT_EQ(verdict(enterprise(), fail("not tried"), made_up_types({"__check_object_size"})), "safe");
  // BTF without functions says nothing.
  EXPECT_NE(
      verdict(enterprise(), kTakesTheLock, made_up_types({"__check_object_size", "copy_from_user_nofault"})),
      "safe");
}

TEST(LockUp, TheOperatorCanOverrideARefusal) {
  ::setenv("WICK_ALLOW_UNSAFE_KERNEL", "1", 1);
  EXPECT_EQ(verdict(enterprise(), kTakesTheLock), "safe");
  ::unsetenv("WICK_ALLOW_UNSAFE_KERNEL");
}

}  // namespace
}  // namespace wick::test
