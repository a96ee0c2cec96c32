#include "daemon/kernel/host_cpus.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <filesystem>

#include "tests/support/environment.h"

namespace wick::test {
namespace {

HostCpus host_with(const std::map<std::string, std::string>& files) {
  const TempDir root;
  std::filesystem::create_directories(root / "sys/devices/system/cpu");
  std::filesystem::create_directories(root / "sys/fs/cgroup");
  root.write("sys/devices/system/cpu/online", "0-7,9\n");
  for (const auto& [name, text] : files) root.write("sys/" + name, text);
  return read_host_cpus({}, root.path());
}

TEST(CpuChoice, AutoLeavesEveryKindOfIsolatedCpuAlone) {
  const HostCpus host = host_with({{"devices/system/cpu/isolated", "2-3\n"},
                                   {"devices/system/cpu/nohz_full", "3-4,8\n"},
                                   {"fs/cgroup/cpuset.cpus.isolated", "7\n"}});
  EXPECT_THAT(choose_cpus(host, {}).state(),
              testing::StartsWith("0-1,5-6,9; nothing is recorded on 2-4,7 (isolated"));
  EXPECT_EQ(choose_cpus(host, {}, {3}).left_alone, (CpuSet{2, 4, 7}));
  EXPECT_EQ(choose_cpus(host, CpuSet{1, 2, 8, 100}).state(),
            "1-2; nothing is recorded on 0,3-7,9 (not in sampling.cpus)");
}

TEST(CpuChoice, AHostWithoutIsolatedCpusIsSampledWhole) {
  const HostCpus host =
      host_with({{"devices/system/cpu/isolated", "\n"}, {"devices/system/cpu/nohz_full", "(null)\n"}});
  EXPECT_EQ(choose_cpus(host, {}).state(), "0-7,9");
}

TEST(CpuChoice, StaysWhileDescriptorsRunOutButNotWhenAListGoes) {
  const TempDir root;
  std::filesystem::create_directories(root / "sys/devices/system/cpu");
  root.write("sys/devices/system/cpu/online", "0-7\n");
  const HostCpus before{.online = {0, 1, 2}, .isolated = {2}};
  rlimit limit{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &limit), 0);
  const rlimit none{0, limit.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  const HostCpus starved = read_host_cpus(before, root.path());
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
  EXPECT_EQ(starved.online, before.online);
  EXPECT_EQ(starved.isolated, before.isolated);
  EXPECT_EQ(choose_cpus(read_host_cpus(before, root.path()), {}).state(), "0-7");
}

}  // namespace
}  // namespace wick::test
