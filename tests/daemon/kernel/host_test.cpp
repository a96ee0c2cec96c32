#include "daemon/kernel/host.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

TEST(KernelVersion, RefusesThoseThatAreTooOldOrCanLockUp) {
  for (const char* release : {"5.15.0-91-generic", "6.1.35", "6.2.16", "6.3.9-arch1-1"}) {
    EXPECT_FALSE(check_kernel_version(release, "#1 SMP")) << release;
  }
  for (const char* release : {"6.1.36", "6.3.10", "6.12.9+deb12-cloud-amd64", "7.0.0"}) {
    EXPECT_TRUE(check_kernel_version(release, "#1 SMP")) << release;
  }
}

TEST(KernelVersion, TakesDebiansPatchLevelFromItsVersionString) {
  EXPECT_FALSE(check_kernel_version("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"));
  EXPECT_TRUE(check_kernel_version("6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-2 (2023-07-27)"));
}

}  // namespace
}  // namespace wick
