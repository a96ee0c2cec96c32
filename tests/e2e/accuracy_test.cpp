// CPU time against the workload's own clock.
#include <sys/resource.h>

#include <algorithm>
#include <set>
#include <thread>

#include "tests/e2e/load.h"

namespace wick::test {
namespace {

// A sample at each of the 100 changes of function may fall to either side, which makes a tenth of the margin.
TEST(Accuracy, ASplitOfFiftyThirtyTwentyReadsWithinTwoPoints) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("split"), kLongerThanClockErrors}, {"-F", "4000"});
  const double total = recording.total("cpu");
  EXPECT_NEAR(measured("half", recording.total_in("cpu", "half") / total), 0.5, 0.02);
  EXPECT_NEAR(measured("three tenths", recording.total_in("cpu", "three_tenths") / total), 0.3, 0.02);
  EXPECT_NEAR(measured("fifth", recording.total_in("cpu", "fifth") / total), 0.2, 0.02);
  EXPECT_NEAR(measured("total / CPU clock", total / recording.reported("cpu")), 1, 0.05);
}

TEST(Accuracy, ProcessesShorterThanThePeriodAreAllThereWholeAndNamed) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("short_lived"), "400"}, {"-F", "149"});
  const auto whole_and_named = [](const NamedSample& sample) {
    const bool rooted = sample.chain() == ";" || sample.chain().starts_with(";_start;") ||
                        sample.chain().starts_with(";_dl_start_user;") ||
                        sample.chain().starts_with(";__clone3;") || sample.chain().starts_with(";clone3;") ||
                        sample.chain().starts_with(";thread_start;");  // On arm64.
    return sample.is_whole() && rooted && !sample.frames.empty() && !sample.has("");
  };
  EXPECT_NEAR(measured("total / CPU clock", recording.total("cpu") / recording.reported("cpu")), 1,
              chance(recording.reported("cpu") * 149 / 1e9));
  EXPECT_GE(measured("whole and named", recording.cpu_share(whole_and_named)), 0.98)
      << recording.others(whole_and_named);
}

// Whether many_stacks can make this chain, or a beginning of it.
bool is_possible_chain(const NamedSample& sample) {
  std::string rest = sample.chain();
  const size_t main = rest.find(";main;");
  if (main == std::string::npos)
    return rest.find("left_") == std::string::npos && rest.find("right_") == std::string::npos;
  rest.erase(0, main + 6);
  bool odd = false;
  for (int level = 15; level >= 0; --level) {
    const std::string suffix = "_" + std::to_string(level) + ";";
    const bool right = rest.starts_with("right" + suffix);
    if (!right && !rest.starts_with("left" + suffix)) {
      return rest.empty() || (level == 15 && rest.find("_0;") == std::string::npos);
    }
    odd ^= right;
    rest.erase(0, rest.find(';') + 1);
  }
  return rest.empty() || rest == (odd ? "odd;" : "even;");
}

// A thread that often loses its CPU gets more ticks than its CPU time is due: up to 0.8% more beside other
// work, and 1.2% beside other profilers. So these tests run alone, and outrank the rest of the machine.
Recording record_ahead_of_others(const Words& command, const Words& options) {
  const int usual = ::getpriority(PRIO_PROCESS, 0);
  ::setpriority(PRIO_PROCESS, 0, -10);
  Recording recording = record(command, options);
  ::setpriority(PRIO_PROCESS, 0, usual);
  return recording;
}

void expect_each_tick_kept_or_lost(const Recording& recording, double frequency) {
  double samples = recording.total("samples");
  for (const auto& [cause, amount] : recording.lost) samples += static_cast<double>(amount);
  const double cpu = recording.reported("cpu");
  const double per_due = measured("(kept + lost) / due", samples / (cpu * frequency / 1e9));
  // With one CPU, Wick runs just after the tick that woke it, and the next finds the workload again.
  const auto held_up = [](const NamedSample& s) { return s.label("preempted_by") == "wick"; };
  const double in_step = std::thread::hardware_concurrency() == 1 ? recording.total("runqueue", held_up) : 0;
  EXPECT_GE(per_due, 0.99);
  EXPECT_LE(per_due, 1.01 + in_step / cpu);
}

TEST(AccuracyAlone, EverySampleOfManyDistinctStacksIsKeptOrCountedAndNoneIsImpossible) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_ahead_of_others({workload("many_stacks"), "5000"}, {"-F", "4000"});
  std::set<std::string> chains;
  for (const NamedSample& sample : recording.samples) chains.insert(sample.chain());
  EXPECT_GT(measured("distinct chains", static_cast<double>(chains.size())), 15000);
  expect_each_tick_kept_or_lost(recording, 4000);
  EXPECT_EQ(recording.others(is_possible_chain), "");
  EXPECT_GE(recording.cpu_share(&NamedSample::is_whole), 0.995);
}

void expect_each_library_under_its_own_caller(const Recording& recording) {
  EXPECT_GT(recording.reported("swaps_at_one_address"), 10);
  const auto possible = [](const NamedSample& sample) {
    const auto in = [&](const std::string& variant) {
      return std::ranges::any_of(sample.frames, [&](const NamedFrame& frame) {
        return frame.module.ends_with("libplugin_" + variant + ".so");
      });
    };
    return (!in("first") || sample.has_chain("main;run_first")) &&
           (!in("second") || sample.has_chain("main;run_second"));
  };
  EXPECT_EQ(recording.others(possible), "");
  for (const std::string variant : {"first", "second"}) {
    const auto in_work = [&](const NamedSample& sample) {
      return sample.has_chain("run_" + variant + ";plugin_entry;" + variant + "_work");
    };
    EXPECT_GT(recording.cpu_share(in_work), 0.1);
  }
}

Words swap_libraries(const std::string& milliseconds) {
  return {workload("swap_libraries"), milliseconds, workload("libplugin_first.so"),
          workload("libplugin_second.so")};
}

TEST(AccuracyAlone, SwappingLibrariesLosesNoSample) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_ahead_of_others(swap_libraries("1500"), {"-F", "4000"});
  expect_each_library_under_its_own_caller(recording);
  expect_each_tick_kept_or_lost(recording, 4000);
  EXPECT_GE(measured("whole", recording.cpu_share(&NamedSample::is_whole)), 0.995)
      << recording.others(&NamedSample::is_whole);
}

TEST(PortableAccuracy, ALibraryLoadedAtAnothersAddressGetsItsOwnFrames) {
  WICK_NEEDS_ROOT();
  expect_each_library_under_its_own_caller(record(swap_libraries(portable_ms(400)), {"-F", portable_rate()}));
}

}  // namespace
}  // namespace wick::test
