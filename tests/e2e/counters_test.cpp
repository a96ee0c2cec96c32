// Counters and sampling events against getrusage and perf stat.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

double faults_of(const Recording& recording, const std::string& comm) {
  return recording.total("page_faults", [&](const NamedSample& s) { return s.label("comm") == comm; });
}

void expect_faults_with_their_maker(const Recording& recording, double margin = 0.03) {
  const double made = recording.reported("faulter");
  EXPECT_NEAR(measured("faults / getrusage", faults_of(recording, "faulter") / made), 1, margin);
  EXPECT_LT(measured("leaked", faults_of(recording, "bystander") / made), 0.01);
}

bool has_pmu() {
  return run({"perf", "stat", "-x,", "-e", "instructions", "true"}).err.find("<not") == std::string::npos;
}

TEST(PortableCounters, PageFaultsStayWithTheProcessThatMakesThem) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record({workload("take_turns"), "faults", "2000"}, {"-F", "99", "--counters", "page-faults,cs"});
  expect_faults_with_their_maker(recording);
  EXPECT_GE(recording.total("context_switches"), 3950);
}

TEST(Counters, WhatAThreadCountsAfterItsLastSampleArrivesAtItsExit) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("take_turns"), "faults", "1000"},
                                     {"-F", "1", "--counters", "page-faults", "--no-off-cpu"});
  expect_faults_with_their_maker(recording);
}

TEST(Counters, AThreadThatIsNeverSampledAndOutlivesTheRecordingKeepsItsCounts) {
  WICK_NEEDS_ROOT();
  const Held python({"/usr/bin/python3", "-Suc",
                     "import time\nfor _ in range(50): time.sleep(0.002)\nprint()\ntime.sleep(1000)"});
  const Recording recording = record_while(python.pid(), {"-F", "1", "--counters", "context-switches"}, [&] {
    python.release();
    EXPECT_TRUE(eventually([&] { return !python.out().empty(); }));
    await_state(python.pid(), 'S');
  });
  EXPECT_GE(recording.total("context_switches"), 50);
}

TEST(Counters, ThreadsThatExitInAPidNamespaceKeepTheirNumbers) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      // A thread's last switch can come after its process has been reaped.
      record({"/bin/sh", "-c", "$0 switch 1000 && sleep 0.2", workload("take_turns")},
             {"-F", "1", "--counters", "context-switches"}, {"unshare", "--pid", "--fork", "--mount-proc"});
  const auto partner = [](const NamedSample& s) {
    return s.label("thread") == "partner" && s.label("tid") != "0";
  };
  EXPECT_GE(recording.total("context_switches", partner), 990);
}

// A period counts the events of a whole CPU, so other processes shift it at random.
TEST(PortableCounters, AnEventTakesStacksWhereItHappens) {
  WICK_NEEDS_ROOT();
  constexpr double kRounds = 4000;
  const int fault_period = is_in_vm() ? 37 : 13;
  const int switch_period = is_in_vm() ? 11 : 3;
  const Recording recording =
      record({workload("take_turns"), "faults", "4000"},
             {"-F", "99", "--event", "page-faults:" + std::to_string(fault_period), "--event",
              "cs:" + std::to_string(switch_period), "--counters", "page-faults"});
  expect_faults_with_their_maker(recording, chance(kRounds * (23 + 8) / fault_period));
  for (const auto& [function, faults] : {std::pair("many_faults", kRounds * 23), {"few_faults", kRounds * 8}})
    EXPECT_NEAR(measured(function, recording.total_in("page_faults", function) / faults), 1,
                chance(faults / fault_period))
        << recording.others([&](const NamedSample& s) { return s.has("touch_pages"); }, "page_faults");
  EXPECT_GT(recording.total("context_switches"), 2 * kRounds * (1 - chance(2 * kRounds / switch_period)));
  EXPECT_GT(recording.total("samples"), 10);
}

TEST(Counters, AReloadAddsOneAndAMissingOneChangesNothing) {
  WICK_NEEDS_ROOT();
  Held load({workload("take_turns"), "faults", "1000"});
  const Daemon daemon(only(load) + kNotAdaptive);
  daemon.write_config(only(load) + "sampling: {adaptive: false, counters: [page-faults]}\n");
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  if (!has_pmu()) {
    daemon.write_config(only(load) + "sampling: {counters: [cycles]}\n");
    EXPECT_THAT(daemon.wick({"reload"}).err, HasSubstr("cycles"));
  }
  const Outcome outcome = load.run();
  Recording recording = daemon.query();
  recording.outcome = outcome;
  expect_faults_with_their_maker(recording);
  EXPECT_EQ(daemon.json({"status"})["features"]["counters"], "page_faults");
}

TEST(Counters, WithoutAPmuTheDefaultsWorkAndANamedOneIsAnError) {
  WICK_NEEDS_ROOT();
  if (has_pmu()) GTEST_SKIP() << "this machine has a PMU";
  EXPECT_THAT(Daemon(own_processes()).wick({"status"}).out, HasSubstr("no PMU"));
  const TempDir folder;
  const Outcome outcome =
      run({wick_program(), "record", "-o", folder / "p", "--counters", "cycles", "--", "true"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("cycles"), HasSubstr("PMU"), HasSubstr("fix:")));
}

TEST(Counters, CyclesAndInstructionsAgreeWithPerfStatWhileBothRun) {
  WICK_NEEDS_ROOT();
  if (!has_pmu()) GTEST_SKIP() << "this machine has no PMU";
  const Recording recording =
      record({"perf", "stat", "-x,", "-e", "cycles,instructions", workload("split"), "2000"},
             {"--counters", "cycles,instructions"});
  for (const std::string counter : {"cycles", "instructions"}) {
    const std::string& report = recording.outcome.err;
    const size_t end = report.find(",," + counter);
    ASSERT_NE(end, std::string::npos) << report;
    const double expected = std::stod(report.substr(report.rfind('\n', end) + 1));
    const double counted =
        recording.total(counter, [](const NamedSample& s) { return s.label("comm") == "split"; });
    EXPECT_NEAR(measured(counter + " / perf stat", counted / expected), 1, 0.05);
  }
}

// The arm64 guest of scripts/test-vm has a PMU, so there these tests never skip.
bool can_count_instructions() {
#ifdef __aarch64__
  if (is_in_vm()) return true;
#endif
  return Recording{.outcome = run({workload("counted")})}.reported("instructions") > 0;
}

void expect_the_workloads_own_count(const Recording& recording, const std::string& column) {
  const double counted =
      recording.total(column, [](const NamedSample& s) { return s.label("comm") == "counted"; });
  const auto in_major = [](const NamedSample& s) { return s.is_whole() && s.has_chain("main;major;work"); };
  EXPECT_NEAR(measured(column + " / own counter", counted / recording.reported(column)), 1, 0.03);
  EXPECT_NEAR(measured(column + " in major", recording.total(column, in_major) / counted), 0.7, 0.03);
  EXPECT_GT(recording.total(column), 1.3 * counted) << "the bystander has its own";
}

TEST(HardwareCounters, DeltasOfCyclesAndInstructionsAgreeWithTheWorkloadsOwnCounters) {
  WICK_NEEDS_ROOT();
  if (!can_count_instructions()) GTEST_SKIP() << "this machine has no PMU";
  const Recording recording = record({workload("counted")}, {"--counters", "cycles,instructions"});
  expect_the_workloads_own_count(recording, "cycles");
  expect_the_workloads_own_count(recording, "instructions");
  EXPECT_FALSE(recording.lost.contains("counter_reads"));
}

TEST(HardwareCounters, SamplingOnCyclesTakesStacksWhereTheyAreSpent) {
  WICK_NEEDS_ROOT();
  if (!can_count_instructions()) GTEST_SKIP() << "this machine has no PMU";
  // The same work twice, since QEMU's PMU loses most of its interrupts while a thread has counters of its
  // own.
  const Recording reference{.outcome = run({workload("counted")})};
  const std::string rounds = std::to_string(static_cast<int>(reference.reported("rounds")));
  Recording recording = record({workload("counted"), rounds}, {"-F", "99", "--event", "cycles:2000003"});
  recording.outcome = reference.outcome;
  expect_the_workloads_own_count(recording, "cycles");
}

}  // namespace
}  // namespace wick::test
