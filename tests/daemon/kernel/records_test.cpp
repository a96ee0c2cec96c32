#include "daemon/kernel/records.h"

#include <gmock/gmock.h>

#include <numeric>

#include "daemon/kernel/kernel_costs.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

TEST(Records, OutputThatIsCutShortIsNeverReadPastItsEnd) {
  std::string_view output("\1\0\2\0\3", 5);
  EXPECT_THAT(take_many<uint16_t>(output, 1000), testing::ElementsAre(1, 2));
  EXPECT_EQ(take<uint64_t>(output), 3U);
  EXPECT_TRUE(output.empty());
}

// A map with the keys 0 to 299. As the kernel does, it says ENOENT along with the last of them.
int read_batch(int, void* from, void* next, void* keys, void*, __u32* count, const bpf_map_batch_opts*) {
  const __u32 first = *static_cast<__u32*>(from);
  *count = std::min(*count, 300 - first);
  std::iota(static_cast<int*>(keys), static_cast<int*>(keys) + *count, first);
  return (*static_cast<__u32*>(next) = first + *count) == 300 ? -ENOENT : 0;
}

TEST(Records, EachEntryOfAMapIsSeenOnceAndAFailureIsTold) {
  std::vector<int> seen;
  const auto note = [&seen](const int& key, const int&) { seen.push_back(key); };
  EXPECT_TRUE((for_each_entry<int, int>(0, read_batch, note)));
  std::vector<int> all(300);
  std::iota(all.begin(), all.end(), 0);
  EXPECT_EQ(seen, all);
  EXPECT_FALSE((for_each_entry<int, int>(-1, bpf_map_lookup_batch, note)));
  EXPECT_EQ(seen, all);
}

TEST(KernelCosts, AddUpOverCpusWithTheInterruptsOfBusyOnes) {
  std::vector<wick_cpu> cpus(2);
  for (wick_cpu& cpu : cpus) {
    cpu.nanoseconds[WICK_IN_TIMER] = 100;
    cpu.nanoseconds[WICK_IN_RESUME] = 20;
    cpu.hook_nanoseconds = 3;
    cpu.stall_nanoseconds = 5;
  }
  cpus[0].busy_ticks = 5;
  const KernelCosts costs = kernel_costs(cpus, 1us);
  EXPECT_EQ(costs.samples, 5200ns);
  EXPECT_EQ(costs.waits, 40ns);
  EXPECT_EQ(costs.switches, 6ns);
  EXPECT_EQ(costs.stalls, 10ns);
}

}  // namespace
}  // namespace wick
