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

void expect_faults_with_their_maker(const Recording& recording) {
  const double made = recording.reported("faulter");
  EXPECT_NEAR(measured("faults / getrusage", faults_of(recording, "faulter") / made), 1, 0.03);
  EXPECT_LT(measured("leaked", faults_of(recording, "bystander") / made), 0.01);
}

bool has_pmu() {
  return run({"perf", "stat", "-x,", "-e", "instructions", "true"}).err.find("<not") == std::string::npos;
}

TEST(PortableCounters, PageFaultsStayWithTheProcessThatMakesThem) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record({workload("take_turns"), "faults", "4000"}, {"-F", "99", "--counters", "page-faults,cs"});
  expect_faults_with_their_maker(recording);
  EXPECT_GE(recording.total("context_switches"), 7900);
}

TEST(Counters, WhatAThreadCountsAfterItsLastSampleArrivesAtItsExit) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("take_turns"), "faults", "1000"},
                                     {"-F", "1", "--counters", "page-faults", "--no-off-cpu"});
  expect_faults_with_their_maker(recording);
}

TEST(Counters, AThreadThatIsNeverSampledAndOutlivesTheRecordingKeepsItsCounts) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record({"/usr/bin/python3", "-c", "import time\nfor _ in range(50): time.sleep(0.002)\ntime.sleep(3)"},
             {"-F", "1", "-d", "2s", "--counters", "context-switches"});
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

TEST(PortableCounters, AnEventTakesStacksWhereItHappens) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record({workload("take_turns"), "faults", "4000"},
             {"-F", "99", "--event", "page-faults:37", "--event", "cs:11", "--counters", "page-faults"});
  expect_faults_with_their_maker(recording);
  EXPECT_NEAR(measured("many_faults / truth", recording.total_in("page_faults", "many_faults") / (4000 * 23)),
              1, 0.03);
  EXPECT_NEAR(measured("few_faults / truth", recording.total_in("page_faults", "few_faults") / (4000 * 8)), 1,
              0.03);
  EXPECT_GT(recording.total("context_switches"), 7000);
  EXPECT_GT(recording.total("samples"), 10);
}

TEST(Counters, AReloadAddsOneAndAMissingOneChangesNothing) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + kNotAdaptive);
  daemon.write_config(own_processes() + "sampling: {counters: [page-faults]}\n");
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  if (!has_pmu()) {
    daemon.write_config(own_processes() + "sampling: {counters: [cycles]}\n");
    EXPECT_THAT(daemon.wick({"reload"}).err, HasSubstr("cycles"));
  }
  const Outcome outcome = run({workload("take_turns"), "faults", "2000"});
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

}  // namespace
}  // namespace wick::test
