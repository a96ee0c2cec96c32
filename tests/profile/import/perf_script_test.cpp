#include "profile/import/perf_line.h"
#include "tests/profile/import/imported.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kChain = "\t    11bc leaf+0x1f (/bin/app)\n\t    1202 main+0x24 (/bin/app)\n\n";

// As in "comm|pid|tid|cpu|microseconds|period|event".
std::string fields_of(std::string_view line) {
  const std::optional<PerfHeading> heading = parse_perf_heading(line);
  if (!heading) return "none";
  const auto text = [](std::optional<int64_t> number) { return number ? std::to_string(*number) : ""; };
  return fmt::format("{}|{}|{}|{}|{}|{}|{}", heading->comm, text(heading->pid), text(heading->tid),
                     text(heading->cpu), heading->time ? text(*heading->time / 1us) : "",
                     text(heading->period), heading->event);
}

TEST(PerfScript, HeadingsHaveAnyOfTheFields) {
  EXPECT_EQ(fields_of("app 12 5.000250:    1000 cpu-clock:ppp:"), "app||12||5000250|1000|cpu-clock:ppp");
  EXPECT_EQ(fields_of("  my worker 7 10/12 [003] 5.5: cycles:"), "my worker 7|10|12|3|5500000||cycles");
  EXPECT_EQ(fields_of("pool 1 io: 12 5.000000001: 9 cycles:"), "pool 1 io:||12||5000000|9|cycles");
  EXPECT_EQ(fields_of(":-1 -1 [000] 5.0: sched:sched_switch: prev_pid=3"),
            ":-1||-1|0|5000000||sched:sched_switch");
  EXPECT_EQ(fields_of("app 12 [001] U  2026-01-02 15:04:05.5 5.0: 9 cycles:"), "app||12|1|5000000|9|cycles");
  EXPECT_EQ(fields_of("app 12 5.0:           401000 main (/bin/app)"), "app||12||5000000||");
  EXPECT_EQ(fields_of("worker 7  4711 cycles:"), "worker 7||4711||||cycles");
  EXPECT_EQ(fields_of("worker  4711       1000 cycles:"), "worker||4711|||1000|cycles");
  EXPECT_EQ(fields_of("401000 RegExp: a|b (/tmp/perf-1.map)"), "none");
  EXPECT_EQ(fields_of("Warning: 3 out of order events"), "none");
}

TEST(PerfScript, SamplesKeepTheirThreadAndTime) {
  const Profile profile =
      imported(fmt::format("my app 10/12 [000] 500.012: 2000 cpu-clock:\n{0}"
                           "my app 10/12 [000] 500.019: 3000 cpu-clock:\n{0}"
                           "db 20/20 [001] 501.5: 2000 cpu-clock:\n\n",
                           kChain));
  EXPECT_EQ(columns_in(profile), "samples/count cpu/nanoseconds");
  EXPECT_THAT(describe(profile),
              UnorderedElementsAre(
                  "main;leaf [2, 5000] comm=my app cpu=0 ms=500010-500020 pid=10 thread=my app tid=12",
                  " [1, 2000] comm=db cpu=1 ms=501500-501510 pid=20 thread=db tid=20"));
  EXPECT_EQ(profile.start, at(500) + 10ms);
  EXPECT_EQ(profile.duration, 1500ms);
}

TEST(PerfScript, AReferenceTimeGivesTheTimeOfDay) {
  const Profile profile = imported(
      "# ========\n# captured on    : Fri Jan  2 15:04:09 2026\n# hostname : web-1\n"
      "# reference time: 2026-01-02 15:04:05.5 = 1767366245.5 (TOD) = 100.25 (monotonic)\n#\n"
      "app 1 102.75: 1 cycles:\n");
  EXPECT_EQ(profile.start, at(1767366248));
  EXPECT_EQ(profile.metadata.host, "web-1");
  EXPECT_THAT(profile.metadata.lost, IsEmpty());
}

TEST(PerfScript, AClockThatStartsAtZeroKeepsItsFirstSecond) {
  const Profile profile = imported("app 1 0.0: 1 cycles:\napp 1 1.5: 1 cycles:\n");
  EXPECT_EQ(profile.start, at(1));
  EXPECT_EQ(profile.duration, 1510ms);
}

TEST(PerfScript, FramesKeepTheirModulesAndWhatWasInlined) {
  const Profile profile = imported(
      "app 1 5.0: 1 cycles:\n"
      "\tffffffff81000010 schedule+0x5 (/boot/vmlinux-6.1)\n"
      "\t            2000 [unknown] (/lib/libc.so.6)\n"
      "\t            1183 next+0x1a (inlined)\n"
      "\t            1183 run(void (*)(int)) const+0x1a (/opt/my app (deleted))\n");
  EXPECT_THAT(places_in(profile), ElementsAre("run(void (*)(int)) const in /opt/my app (deleted)",
                                              "next in /opt/my app (deleted)", "0x2000 in /lib/libc.so.6",
                                              "schedule in [kernel]"));
  EXPECT_EQ(profile.stacks.at(0).size(), 3);
}

TEST(PerfScript, SourceLinesBelongToTheFrameAbove) {
  EXPECT_THAT(places_in(imported("app 1 5.0: 1 cycles:\n\t11bf next+0x22\n  a.c:7 (inlined)\n"
                                 "\t11bf run+0x22 (/app)\n  a.c:9\n\t10a0 _start (/app)\n  ??:0\n")),
              ElementsAre("_start in /app", "run a.c:9 in /app", "next a.c:7 in /app"));
}

TEST(PerfScript, WithoutCallChainsTheFrameIsInTheHeading) {
  EXPECT_THAT(places_in(imported("    app 1 5.0:   1 cycles:      55e08bc91186 add+0x1d (/app)\n")),
              ElementsAre("add in /app"));
  EXPECT_THAT(places_in(imported("  app 1 5.0: sched:x: pid=7 ffffffff823e9b3e wake ([kernel.kallsyms])\n")),
              ElementsAre("wake in [kernel]"));
  EXPECT_THAT(places_in(imported("  app 5.0:           401000 main\n")), ElementsAre("main"));
  EXPECT_THAT(places_in(imported("  app 1 5.0: sched:x: add 7 to cpu=1\n")), IsEmpty());
}

TEST(PerfScript, EachEventHasItsOwnColumns) {
  const Profile profile = imported(
      "a 1 5.0: 10 page-faults/period=10/:\na 1 5.0: 7 cycles:u:\na 1 5.0: 8 cycles:k:\n"
      "a 1 5.0: 500 task-clock:ppp:\na 1 5.0: sched:sched_switch: x\na 1 5.0: 3 cpu/event=0x3c/:\n");
  EXPECT_EQ(columns_in(profile),
            "page_faults_samples/count page_faults/count cycles:u_samples/count cycles:u/count "
            "cycles:k_samples/count cycles:k/count samples/count cpu/nanoseconds sched_sched_switch/samples "
            "cpu/event=0x3c/_samples/count cpu/event=0x3c//count");
  EXPECT_THAT(profile.values, ElementsAre(1, 10, 1, 7, 1, 8, 1, 500, 1, 1, 3));
  EXPECT_EQ(default_column_of(profile), "cpu");
}

TEST(PerfScript, WithoutPeriodsThereAreOnlySamples) {
  EXPECT_EQ(columns_in(imported(std::string("app 12 cpu-clock:\n") + kChain)), "samples/count");
  EXPECT_THAT(refusal_of("a 1 5.0: 9 cycles:\na 1 6.0: cycles:\n"), HasSubstr("line 2: only some samples"));
}

TEST(PerfScript, LostEventsAndForeignLinesAreCounted) {
  const Profile profile = imported(
      "Failed to open /tmp/perf-1.map, continuing without symbols\n"
      "app 1 4.0: PERF_RECORD_COMM exec: app:1/1\nPERF_RECORD_FINISHED_ROUND\n"
      "app 1 4.5: PERF_RECORD_FORK(1:2):(1:1)\n"
      "app 1 5.0: PERF_RECORD_LOST lost 12\napp 1 6.0: 9 cycles:\n\t10 f (/app)\n\tnonsense\n\n\t20 g "
      "(/app)\n");
  EXPECT_THAT(profile.values, ElementsAre(1, 9));
  EXPECT_THAT(profile.metadata.lost, ElementsAre(Pair("perf_events", 12), Pair("unreadable_lines", 3)));
}

TEST(PerfScript, HasLimits) {
  std::string events;
  for (int i = 0; i <= 100; ++i) events += fmt::format("app 1 5.0: 1 e{}:\n", i);
  EXPECT_THAT(refusal_of(events), HasSubstr("line 101: it has more than the limit of 100 events"));
  EXPECT_THAT(refusal_of("app 1 5.0: 1 cycles:\n" + repeated("\t10 f (inlined)\n", 65537)),
              HasSubstr("65536 frames"));
  EXPECT_EQ(places_in(imported("app 1 5.0: 1 cycles:\n" + repeated("\t10 f (inlined)\n", 3000))).size(),
            3000);
  EXPECT_THAT(refusal_of(repeated("app 1 5.0: 9000000000000000000 cycles:\n", 2)), HasSubstr("64-bit"));
}

TEST(PerfScript, TheAddressInAHeadingBecomesAnOffsetInItsFile) {
  const auto address = [](std::string_view task, std::string_view frame) {
    const Profile profile = imported(
        fmt::format("a 7/7 1.0: PERF_RECORD_MMAP2 7/7: [0x550000(0x2000) @ 0x1000 fe:00 12 0]: r-xp /my app\n"
                    "a 8/8 1.0: PERF_RECORD_MMAP 8/8: [0x54f000(0x2000) @ 0x1000]: x /my app\n"
                    "a 7/7 2.0: PERF_RECORD_FORK(9:9):(7:7)\na 9/9 2.0: PERF_RECORD_FORK(9:10):(9:9)\n"
                    "a {} 3.0: 1 cycles: {}\n",
                    task, frame));
    return profile.locations.at(profile.stacks.at(profile.samples.at(0).stack).at(0)).address;
  };
  const std::string_view hot = "          550174 hot (/my app)";
  EXPECT_EQ(address("7/7", hot), 0x1174);
  EXPECT_EQ(address("8/8", hot), 0x2174);
  EXPECT_EQ(address("9/10", hot), 0x1174);
  EXPECT_EQ(address("10", hot), 0x1174);
  EXPECT_EQ(address("11/11", hot), 0);
  EXPECT_EQ(address("7/7", "          550174 hot (/other)"), 0);
  EXPECT_EQ(address("7/7", "\n\t1174 hot (/my app)"), 0x1174);
  EXPECT_EQ(address("7/7", "ffffffff81000010 wake ([kernel.kallsyms])"), 0xffffffff81000010);
}

}  // namespace
}  // namespace wick::test
