#include <random>

#include "tests/cli/incident_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ExplainCommand : public IncidentTest {
 protected:
  ExplainCommand() {
    steady("cpu", 0.2, "main;serve;parse", web_);
    steady("cpu", 0.1, "main;execute", process("db", 21));
  }

  // "KIND COMM FUNCTION". Each one's command must run, and show something.
  Words findings(const Words& more = {}) {
    Words words{"explain"};
    words.insert(words.end(), more.begin(), more.end());
    last_ = ask_json(words)["findings"];
    Words all;
    for (const json& one : last_) {
      const std::string function = one["frames"].empty() ? "" : one["frames"][one["own_frame"].get<size_t>()];
      all.push_back(
          fmt::format("{} {} {}", one["kind"].get<std::string>(), one["comm"].get<std::string>(), function));
      const Outcome evidence = run({"env", "PATH=" + build_path("bin"), "/bin/sh", "-c", one["command"]});
      EXPECT_EQ(evidence.status, 0) << one["command"] << evidence.err;
      EXPECT_THAT(evidence.out, testing::ContainsRegex("\n[^#]")) << one["command"] << evidence.err;
    }
    return all;
  }

  [[nodiscard]] std::string summary() const { return last_.at(0)["summary"]; }

  void leak(int64_t first, int64_t last, const std::string& labels) {
    size(100, kStart, first, labels + started(500));
    for (int64_t second = first; second < last; ++second) {
      size(100 + 4 * (second + 1 - first), second, second + 1, labels + started(500));
      row("rss_growth", 3 * kMebibyte, "main;remember:9", fmt::format("{} time={}", labels, second));
      row("rss_growth", kMebibyte, "main;log", fmt::format("{} time={}", labels, second));
    }
  }

  std::string web_ = process("web", 10);
  json last_;
};

TEST_F(ExplainCommand, ANoisyHostWithHabitsHasNoFinding) {
  std::mt19937 random(1);
  for (int64_t second = kStart; second < kEnd; ++second) {
    steady("cpu", static_cast<double>(random() % 100) / 200, "main;work", process("worker", 40), second,
           second + 1);
    if (second % 200 == 0) steady("cpu", 1, "main;rotate", process("cron", 41), second, second + 5);
    if (second % 150 == 7)
      stall("blocked", static_cast<double>(second), static_cast<double>(second) + 0.9, "main;sync",
            web_ + "wait=disk");
  }
  stall("blocked", 2000, 2100, "main;idle", process("pool", 42) + "wait=poll parked=yes");
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(ask({"explain"}).out,
              testing::EndsWith("# compared with the 15m before\nNothing stands out.\n"));
}

TEST_F(ExplainCommand, ACpuRegressionHasItsTimeSizeAndLine) {
  steady("cpu", 0.5, "main;serve;render:41;libc.so.6!memcpy", web_, 2000, 2060);
  EXPECT_THAT(findings(), ElementsAre("cpu web render"));
  EXPECT_THAT(ask({"explain"}).out,
              HasSubstr("1. cpu at 00:33:20, for 1m\n"
                        "   web used about 30s of CPU in render render.c:41 (usually none).\n"
                        "   $ wick diff "));
}

TEST_F(ExplainCommand, ARiseInManyHelpersIsPutOnTheirCaller) {
  for (int i = 0; i < 10; ++i)
    steady("cpu", 0.04, fmt::format("main;serve;scan;helper{}", i), web_, 2000, 2060);
  EXPECT_THAT(findings(), ElementsAre("cpu web scan"));
}

TEST_F(ExplainCommand, OneEarlierIncidentIsNoHabit) {
  row_lock(1500, 1508);
  row_lock(2000, 2008);
  EXPECT_THAT(findings(), ElementsAre("lock batch settle"));
  EXPECT_THAT(summary(),
              testing::StartsWith(
                  "batch (30) slept for 8s in settle settle.c:31, while db (21) waited 8s for a lock"));
  EXPECT_EQ(last_[0]["chain"]["hops"].size(), 4U);
  row_lock(1200, 1208);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(ExplainCommand, AnIncidentThatIsUnderWayOrWasLongIsNoHabitEither) {
  steady("cpu", 1, "main;serve;render", web_, 1660, kEnd);
  steady("cpu", 1, "main;scan", process("db", 21), 1200, 1500);
  steady("cpu", 1, "main;scan", process("db", 21), 1900, 1960);
  EXPECT_THAT(findings({"--until", "@1905"}), testing::UnorderedElementsAre("cpu web render", "cpu db scan"));
}

TEST_F(ExplainCommand, WhatHappensEveryFewSecondsIsAHabit) {
  for (int second = kStart + 3; second < kEnd; second += 20)
    stall("blocked", second, second + 1, "main;sync", web_ + "wait=disk");
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(findings({"--until", "@1910"}), IsEmpty());
}

TEST_F(ExplainCommand, AFilterThatMatchesNothingIsNoGoodNews) {
  EXPECT_EQ(wick({"explain", "--comm", "wbe", file()}).status, 1);
  leak(2100, kEnd, web_);
  EXPECT_EQ(wick({"explain", "--focus", "nowhere", file()}).status, 1);
  EXPECT_THAT(findings({"--focus", "remember"}), ElementsAre("memory web remember"));
}

TEST_F(ExplainCommand, ReadsAPipe) {
  row_lock(2000, 2008);
  const Outcome outcome = run(
      {"sh", "-c", R"(cat "$1" | "$0" explain --since @1900 /dev/stdin)", build_path("bin/wick"), file()});
  EXPECT_THAT(outcome.out, HasSubstr("batch (30) slept")) << outcome.err;
}

TEST_F(ExplainCommand, FiltersChooseTheVictimAndNotTheCause) {
  row_lock(2000, 2008);
  stall("running", 2100, 2101, "main;rebuild", process("loop", 50));
  EXPECT_THAT(findings(), ElementsAre("lock batch settle", "stall loop rebuild"));
  EXPECT_THAT(findings({"--comm", "web"}), ElementsAre("lock batch settle"));
}

TEST_F(ExplainCommand, TellsTheKindsOfWaitApartAndRanksThemByTimeLost) {
  stall("blocked", 1910, 1915, "main;save", web_ + "wait=disk file=/db/log");
  stall("blocked", 1950, 1954, "main;charge", web_ + "wait=network peer=10.0.0.2:443 peer_role=server");
  stall("runqueue", 2000, 2003, "main;serve", web_ + "wait=throttled");
  stall("blocked", 2050, 2052, "main;allocate", web_ + "wait=lock pause=gc");
  stall("blocked", 2100, 2101, "main;back_off", web_ + "wait=sleep");
  stall("blocked", 2190, 2200, "main;join", web_ + "wait=pipe ongoing=yes");
  EXPECT_THAT(findings({"-n", "0"}),
              ElementsAre("hung web join", "disk web save", "upstream web charge", "throttled web serve",
                          "stall web allocate", "stall web back_off"));
  EXPECT_THAT(ask({"explain"}).out, HasSubstr("# showing 5 of 6 rows"));
}

TEST_F(ExplainCommand, AWaitForWorkIsNoIncidentWhenItsVerdictChanges) {
  stall("blocked", 1500, 1800, "main;rest", process("db", 21) + "wait=poll waker=irq:timer parked=yes");
  stall("blocked", 1900, 2100, "main;rest", process("db", 21) + "wait=poll waker=irq:timer");
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(ExplainCommand, AServerThatWasIdleIsNoLockHolder) {
  stall("blocked", 2000, 2002, "main;ask",
        web_ + woken_by("api", 50) + "wait=network peer=127.0.0.1:80 peer_role=server");
  stall("blocked", 2000, 2001.999, "main;schedule",
        process("api", 50) + "wait=lock waker=irq:timer parked=yes");
  EXPECT_THAT(findings(), ElementsAre("upstream web ask"));
}

TEST_F(ExplainCommand, TheCpuTimeOfSyncingIsPartOfTheSlowFile) {
  steady("blocked", 0.5, "main;save", web_ + "wait=disk file=/db/log", 2000, 2020);
  steady("cpu", 0.6, "main;save", web_, 2000, 2020);
  for (int second = 2000; second < 2020; ++second) stall("running", second, second + 0.9, "", web_);
  EXPECT_THAT(findings(), ElementsAre("disk web save"));
}

TEST_F(ExplainCommand, ManyShortWaitsAreAFindingAndAnEstimate) {
  steady("blocked", 0.05, "main;save", web_ + "wait=disk file=/db/log");
  steady("blocked", 0.75, "main;save", web_ + "wait=disk file=/db/log", 2000, 2020);
  EXPECT_THAT(findings(), ElementsAre("disk web save"));
  EXPECT_EQ(summary(), "web waited for /db/log in save save.c:1 (about 16s in all, usually 1s).");
}

TEST_F(ExplainCommand, ANewHogIsANeighbourOfThoseThatWaitForTheCpu) {
  steady("cpu", 1.8, "main;compress", process("backup", 60), 2000, 2060);
  EXPECT_THAT(findings(), ElementsAre("cpu backup compress"));
  steady("runqueue", 0.7, "main;serve", web_ + "preempted_by=backup", 2000, 2060);
  steady("blocked", 0.5, "main;query", web_ + "wait=network peer=127.0.0.1:5432 peer_role=server", 2000,
         2060);
  EXPECT_THAT(findings(), ElementsAre("neighbour backup compress"));
  EXPECT_THAT(summary(), HasSubstr("(it did not run before). Meanwhile web waited for a CPU"));
  EXPECT_THAT(findings({"--comm", "web"}), ElementsAre("neighbour backup compress"));
}

TEST_F(ExplainCommand, ALightServiceThatGetsSlowIsNoNeighbour) {
  steady("cpu", 0.005, "main;rank", process("search", 60));
  steady("cpu", 0.5, "main;rank", process("search", 60), 2000, 2060);
  steady("runqueue", 0.2, "main;serve", web_ + "preempted_by=search", 2000, 2060);
  EXPECT_THAT(findings(), ElementsAre("cpu search rank"));
}

TEST_F(ExplainCommand, ADeadlockIsFoundHoweverOldItIs) {
  for (const int tid : {11, 12})
    stall("blocked", kStart, kEnd, fmt::format("main;take{}", tid),
          fmt::format("comm=web pid=10 tid={} holder_tid={} ongoing=yes wait=lock", tid, 23 - tid));
  steady("cpu", 1, "main;serve;render", web_, 2000, 2200);
  EXPECT_THAT(findings(), ElementsAre("hung web take11", "cpu web render"));
}

TEST_F(ExplainCommand, GrowthHasItsFunctionAndGrowthOfFilesIsNone) {
  size(100, kStart, 2000, process("db", 21) + started(500));
  size(900, 2000, kEnd, process("db", 21) + started(500));
  leak(2100, kEnd, web_);
  EXPECT_THAT(findings(), ElementsAre("memory web remember"));
  EXPECT_THAT(
      summary(),
      HasSubstr("web (10) grew from 100 MiB to 500 MiB, about 75% of it written by remember remember.c:9"));
}

TEST_F(ExplainCommand, AnOomKillComesFirstWithTheLeakBeforeIt) {
  row_lock(2000, 2100);
  leak(1850, 1950, web_);
  exit_at(1950, web_ + started(500) +
                    fmt::format("signal=9 oom=yes last_rss={0} memory_used={1} memory_limit={1}",
                                500 * kMebibyte, 512 * kMebibyte));
  exit_at(1960, process("stopped", 70) + started(500) + "signal=15");
  EXPECT_THAT(findings(), ElementsAre("killed web remember", "lock batch settle"));
  EXPECT_THAT(
      summary(),
      HasSubstr("killed for lack of memory at 500 MiB, with its cgroup at 512 MiB of a limit of 512 MiB"));
}

TEST_F(ExplainCommand, WithoutAPastItSaysSoAndStillFindsAChange) {
  steady("cpu", 0.5, "main;serve;render", web_, 2000, 2100);
  const Outcome outcome = wick({"explain", file()});
  EXPECT_THAT(outcome.out, HasSubstr("# nothing was recorded before"));
  EXPECT_THAT(outcome.out, HasSubstr("of CPU in render"));
  EXPECT_THAT(wick({"explain", "--since", "@5000", file()}).err, HasSubstr("there is no profile"));
}

TEST_F(ExplainCommand, ItsCommandsKeepNamesAsText) {
  steady("cpu", 1, "main;spin", process("-'$(exit);[*", 60), 2000, 2060);
  EXPECT_THAT(findings(), ElementsAre("cpu -'$(exit);[* spin"));
}

}  // namespace
}  // namespace wick::test
