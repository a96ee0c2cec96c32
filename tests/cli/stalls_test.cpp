#include <nlohmann/json.hpp>

#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr int64_t kMillisecond = 1'000'000;

class StallsCommand : public CommandTest {
 protected:
  static Sketch window(int64_t start, std::chrono::nanoseconds threshold = 10ms,
                       std::chrono::nanoseconds stall = 50ms) {
    Sketch sketch({"cpu", "blocked", "runqueue", "overrun"}, start);
    sketch.profile().metadata.rates = {{at(start), 99, threshold, stall}};
    return sketch;
  }

  static Sketch incident() {
    const std::string thread = " comm=app thread=loop pid=7 tid=8";
    Sketch sketch = window(1000);
    sketch.add("main;save:41;libc.so.6!fsync;[kernel]!schedule", {0, 150 * kMillisecond, 0, 0},
               "stall=blocked ms=1003020-1003170 parked=no wait=disk file=/db/log waker=kworker waker_pid=77 "
               "waker_tid=77" +
                   thread);
    sketch.add("main;parse:12", {0, 0, 60 * kMillisecond, 0},
               "stall=runqueue ms=1010000-1010060 preempted_by=hog" + thread);
    sketch.add("main;render:9", {0, 0, 0, 200 * kMillisecond}, "stall=running ms=1020500-1020700" + thread);
    sketch.add("main;idle", {0, 5000 * kMillisecond, 0, 0},
               "stall=blocked ms=1030000-1035000 parked=yes wait=poll" + thread);
    sketch.add(
        "main;query:5", {0, 2000 * kMillisecond, 0, 0},
        "stall=blocked ms=1058000-1060000 ongoing=yes parked=no wait=socket peer=10.0.0.2:5432" + thread);
    sketch.add("main;brief", {0, 30 * kMillisecond, 0, 0}, "time=1040 parked=no wait=disk" + thread);
    return sketch;
  }

  std::string write(Sketch sketch, const std::string& name = "one.pb.gz") const {
    return folder_.write(name, encode_pprof(sketch.profile()));
  }

  [[nodiscard]] json ask(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"stalls", "--json"});
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  std::string incident_ = write(incident(), "incident.pb.gz");
};

TEST_F(StallsCommand, SaysWhenWhereAndWhy) {
  const Outcome outcome = wick({"stalls", incident_});
  EXPECT_THAT(outcome.out, HasSubstr("# stalls: 2.41s, 4 "));
  EXPECT_THAT(outcome.out,
              testing::EndsWith(
                  "# parked: left out 1 wait of threads waiting for work; --all lists them\n"
                  "#      START  LENGTH(ms)      KIND  PID  TID  THREAD, PLACE AND CAUSE\n"
                  "00:16:43.020      150.00   blocked    7    8  app/loop in save save.c:41: disk on "
                  "/db/log, woken by kworker (77)\n"
                  "00:16:50.000       60.00  runqueue    7    8  app/loop in parse parse.c:12: behind hog\n"
                  "00:17:00.500      200.00   running    7    8  app/loop in render render.c:9\n"
                  "00:17:38.000     2000.00   blocked    7    8  app/loop in query query.c:5: socket on "
                  "10.0.0.2:5432, still waiting\n"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(wick({"stalls", "--all", incident_}).out, HasSubstr("idle.c:1: poll, parked\n"));
  EXPECT_THAT(
      wick({"stalls", "--stacks", incident_}).out,
      HasSubstr("parse.c:12: behind hog\n    parse src/parse.c:12\n    main src/main.c:1\n00:17:00.500"));
}

TEST_F(StallsCommand, GivesDatesWhereTheStallsAreNotOfTheLastDay) {
  EXPECT_THAT(wick({"stalls", incident_, write(window(1000 + 86400))}).out,
              HasSubstr("\n1970-01-01T00:16:43.020+00:00  "));
}

TEST_F(StallsCommand, JsonHasEachFramesLine) {
  const json answer = ask({incident_});
  EXPECT_EQ(answer["all_stalls"], 4);
  EXPECT_EQ(answer["parked_stalls_left_out"], 1);
  EXPECT_EQ(answer["stalls"][0], json::parse(R"({
    "start_ns": 1003020000000, "duration_ns": 150000000, "kind": "blocked", "ended": true, "ongoing": false,
    "parked": false, "pid": 7, "tid": 8, "comm": "app", "thread": "loop", "wait": "disk", "file": "/db/log", "peer": "",
    "pause": "", "preempted_by": "", "waker": {"pid": 77, "tid": 77, "comm": "kworker"}, "own_frame": 2,
    "frames": ["schedule", "fsync", "save", "main"],
    "sources": [{"file": "src/schedule.c", "line": 1}, {"file": "src/fsync.c", "line": 1},
                {"file": "src/save.c", "line": 41}, {"file": "src/main.c", "line": 1}]})"));
  EXPECT_EQ(answer["stalls"][3]["ongoing"], true);
}

TEST_F(StallsCommand, APauseIsNamedAsItsLongestRowSays) {
  const std::string thread = " comm=app pid=7 tid=8 parked=no wait=lock";
  Sketch first = window(1000);
  first.add("main;f", {0, 90 * kMillisecond, 0, 0},
            "stall=blocked ms=1001000-1001090 pause=safepoint" + thread);
  first.add("main;g", {0, 200 * kMillisecond, 0, 0},
            "stall=blocked ms=1059800-1060000 ongoing=yes pause=gc" + thread);
  Sketch next = window(1060);
  next.add("main;g", {0, 5 * kMillisecond, 0, 0},
           "stall=blocked ms=1060000-1060005 began_us=1059800000 pause=safepoint" + thread);
  const std::string one = write(std::move(first));
  const std::string two = write(std::move(next), "two.pb.gz");
  EXPECT_THAT(wick({"stalls", one, two}).out,
              testing::EndsWith("app in f f.c:1: safepoint\n00:17:39.800      205.00  blocked    7    8  "
                                "app in g g.c:1: garbage collection\n"));
  const json stalls = ask({one, two})["stalls"];
  EXPECT_EQ(stalls[0]["pause"], "safepoint");
  EXPECT_EQ(stalls[1]["pause"], "gc");
}

TEST_F(StallsCommand, NoFilterHidesWhyAThreadOfARecordingWasStopped) {
  Sketch sketch = window(1000);
  const std::string stall = " stall=blocked ms=1001000-1001090 pid=7 wait=lock";
  sketch.add("main;ask", {0, 90 * kMillisecond, 0, 0}, "tid=8" + stall);
  sketch.add("main;stop", {0, 90 * kMillisecond, 0, 0}, "tid=9" + stall);
  std::vector<std::string>& names = sketch.profile().strings;
  std::ranges::replace(names, std::string("main"), "MemAllocator::allocate");
  std::ranges::replace(names, std::string("ask"), "VMThread::execute");
  std::ranges::replace(names, std::string("stop"), "SafepointSynchronize::block");
  const json stalls = ask({"--label", "tid=9", write(std::move(sketch))})["stalls"];
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0]["pause"], "gc");
}

TEST_F(StallsCommand, ARangeThatTouchesAStallListsAllOfIt) {
  const json stalls = ask({"--since", "@1031", "--until", "@1032", "--all", incident_})["stalls"];
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0]["start_ns"], 1030'000 * kMillisecond);
  EXPECT_EQ(stalls[0]["duration_ns"], 5000 * kMillisecond);
  EXPECT_EQ(stalls[0]["ended"], true);
}

TEST_F(StallsCommand, OneThatIsParkedInOnlySomeWindowsIsListedWhole) {
  Sketch next = window(1060);
  next.add("main;query:5", {0, 1000 * kMillisecond, 0, 0},
           "stall=blocked ms=1060000-1061000 began_us=1058000000 parked=yes wait=poll pid=7 tid=8");
  const json stalls = ask({"--min", "1s", incident_, write(std::move(next))})["stalls"];
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0]["duration_ns"], 3000 * kMillisecond);
  EXPECT_EQ(stalls[0]["ended"], true);
}

TEST_F(StallsCommand, CutsTextToTheLongestButNotJson) {
  Sketch many = window(1000);
  for (int i = 0; i < 500; ++i) {
    many.add("main", {0, 0, 60 * kMillisecond, 0},
             fmt::format("stall=runqueue tid=8 ms={}-{}", 1000000 + 100 * i, 1000060 + 100 * i));
  }
  const std::string file = write(std::move(many));
  EXPECT_THAT(wick({"stalls", file}).out, HasSubstr("# showing the longest 50 of 500 stalls; -n 0"));
  EXPECT_THAT(wick({"stalls", "-n", "0", file}).out, Not(HasSubstr("showing")));
  EXPECT_EQ(ask({file})["stalls"].size(), 500);
  EXPECT_EQ(ask({"-n", "2", file})["stalls"].size(), 2);
}

TEST_F(StallsCommand, SaysWhatItCannotShow) {
  EXPECT_THAT(wick({"stalls", write(window(1000))}).err, HasSubstr("no stall of 50ms or more was recorded"));
  EXPECT_THAT(wick({"stalls", "--comm", "db", incident_}).err, HasSubstr("passes the filters"));
  EXPECT_THAT(wick({"stalls", "--since", "@5000", incident_}).err, HasSubstr("there is no profile"));
  EXPECT_THAT(wick({"stalls", "--min", "5ms", incident_}).out, HasSubstr("waits under 50ms"));
  EXPECT_THAT(wick({"stalls", write(window(1000, 0ms, 0ms))}).out,
              HasSubstr("off-CPU time was not recorded"));
  EXPECT_THAT(wick({"stalls", write(window(1000, 10ms, 0ms))}).out, HasSubstr("an older Wick"));
  EXPECT_THAT(wick({"stalls", file_}).err, HasSubstr("no record of stalls"));
  Sketch thinned = incident();
  thinned.profile().metadata.lost = {{"thinned_stalls", 12}, {"folded_stalls", 1}};
  EXPECT_THAT(wick({"stalls", write(std::move(thinned))}).out,
              testing::AllOf(HasSubstr("# thinned_stalls=12: "), HasSubstr("# folded_stalls=1: ")));
}

TEST_F(StallsCommand, RefusesWrongOptions) {
  for (const std::string wrong : {"--min=50", "--kind=slow", "--rows=20001", "--rows=-1", "--no-parked"}) {
    const Outcome outcome = wick({"stalls", "--all", wrong, incident_});
    EXPECT_EQ(outcome.status, 2) << wrong;
    EXPECT_EQ(outcome.out, "") << wrong;
  }
}

TEST_F(StallsCommand, OtherProgramsTextStaysText) {
  std::string labels = "stall=blocked parked=no ms=1003020-1003170";
  for (const char* const key : {"host", "comm", "thread", "wait", "file", "waker", "preempted_by"})
    labels += fmt::format(" {0}=\x1b]0;{0}\a\n", key);
  Sketch hostile = window(1000);
  hostile.add("\x1b[2J\nmain", {0, 150 * kMillisecond, 0, 0}, labels);
  const std::string text = wick({"stalls", "--stacks", write(std::move(hostile))}).out;
  EXPECT_THAT(text, HasSubstr(R"(\x1b]0;file\x07\n)"));
  EXPECT_EQ(text.find_first_of("\x1b\a"), std::string::npos);
  EXPECT_EQ(std::ranges::count(text.substr(text.find("00:16:43.020")), '\n'), 2);
}

TEST_F(StallsCommand, TopHasTheirCountP99AndLongest) {
  const std::string text = wick({"top", "--metric", "blocked", "--no-parked", incident_}).out;
  EXPECT_THAT(text, HasSubstr("TOTAL%  STALLS  P99(ms)  LONGEST(ms)  FUNCTION\n"));
  EXPECT_THAT(text, HasSubstr("       2  2000.00      2000.00  main\n"));
  EXPECT_THAT(text, HasSubstr("       -        -            -  brief\n"));
  EXPECT_THAT(wick({"top", "--metric", "cpu", incident_}).out, Not(HasSubstr("STALLS")));

  const json rows = json::parse(
      wick({"top", "--json", "--metric", "blocked,runqueue", "--by", "comm", incident_}).out)["rows"];
  EXPECT_EQ(rows[0]["stalls"],
            json::parse(R"({"count": 3, "p99_ns": 5000000000, "longest_ns": 5000000000})"));
  EXPECT_EQ(rows[0]["metrics"]["runqueue"]["stalls"]["longest_ns"], 60 * kMillisecond);
}

}  // namespace
}  // namespace wick::test
