#include "analysis/reports/stalls.h"

#include <gmock/gmock.h>

#include "analysis/reports/top.h"
#include "tests/profile/sketch.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using test::Sketch;
using testing::ElementsAre;
using testing::IsEmpty;

// A minute of a daemon that keeps stalls of 50 ms.
class Window : public Sketch {
 public:
  explicit Window(int64_t start, const std::string& host = "a")
      : Sketch({"blocked", "runqueue", "overrun", "cpu"}, start) {
    profile().metadata.host = host;
    profile().metadata.rates = {{test::at(start), 99, 10ms, 50ms}};
  }

  Window& stall(StallKind kind, const std::string& stack, int64_t from_ms, int64_t to_ms,
                const std::string& labels = "pid=7 tid=8") {
    std::vector<int64_t> values(4);
    values[static_cast<size_t>(kind)] = (to_ms - from_ms) * 1'000'000;
    add(stack, values, fmt::format("stall={} parked=no ms={}-{} {}", name_of(kind), from_ms, to_ms, labels));
    return *this;
  }

  Window& wait(const std::string& stack, int64_t from_ms, int64_t to_ms,
               const std::string& labels = "pid=7 tid=8") {
    return stall(StallKind::kBlocked, stack, from_ms, to_ms, labels);
  }
};

StallTable table_of(const std::vector<Profile>& profiles, const StallChoice& choice = {}) {
  Stalls stalls(choice);
  for (const Profile& profile : profiles) EXPECT_TRUE(stalls.add(profile));
  return stalls.table();
}

// "1003020+150 blocked save", in milliseconds.
std::vector<std::string> lines(const StallTable& table) {
  std::vector<std::string> result;
  for (const Stall& stall : table.stalls) {
    constexpr std::array kEnds = {"", " ongoing", " unseen"};
    const std::vector<StallFrame>& frames = stall.stack->frames;
    result.push_back(fmt::format("{}+{} {} {}{}", stall.span.first.time_since_epoch() / 1ms,
                                 stall.span.length() / 1ms, name_of(stall.kind),
                                 frames.empty() ? "-" : frames[stall.stack->own_frame].function,
                                 kEnds[static_cast<size_t>(stall.end)]));
  }
  return result;
}

// One wait from 1059.5 to 1121, in three windows.
std::vector<Profile> three_pieces() {
  const std::string thread = "pid=7 tid=8 wait=disk ";
  return {Window(1000).wait("main;save", 1059500, 1060000, thread + "ongoing=yes").profile(),
          Window(1060)
              .wait("main;save", 1060000, 1120000, thread + "ongoing=yes began_us=1059500000 file=/db")
              .profile(),
          Window(1120)
              .wait("main;save", 1120000, 1121000, thread + "began_us=1059500000 waker=w waker_tid=4")
              .profile()};
}

TEST(Stalls, AreListedInTimeOrderAndSumsAreNot) {
  Window window(1000);
  window.stall(StallKind::kRunning, "main;burn", 1030000, 1030150)
      .wait("main;save", 1003020, 1003170)
      .stall(StallKind::kRunqueue, "main;spin", 1010000, 1010060)
      .add("main;brief", {900'000'000, 0, 0, 0}, "pid=7 tid=8 time=1004");
  const std::vector<Profile> profiles{window.profile()};
  EXPECT_THAT(lines(table_of(profiles)), ElementsAre("1003020+150 blocked save", "1010000+60 runqueue spin",
                                                     "1030000+150 running burn"));
  EXPECT_THAT(lines(table_of(profiles, {.kind = StallKind::kRunning})),
              ElementsAre("1030000+150 running burn"));
  EXPECT_EQ(table_of(profiles, {.min = 150ms}).summary.total, 300'000'000);
}

TEST(Stalls, PiecesAreJoinedInAnyOrder) {
  const std::vector<Profile> pieces = three_pieces();
  std::array order{0, 1, 2};
  for (bool has_more = true; has_more; has_more = std::ranges::next_permutation(order).found) {
    const StallTable table = table_of({pieces[order[0]], pieces[order[1]], pieces[order[2]]}, {.min = 61s});
    ASSERT_THAT(lines(table), ElementsAre("1059500+61500 blocked save"));
    EXPECT_EQ(table.stalls[0].context.waker_tid, 4);
    EXPECT_EQ(table.stalls[0].context.file, "/db");
  }
}

TEST(Stalls, OneThatGoesOnIsToldFromOneWhoseEndIsMissing) {
  const std::vector<Profile> pieces = three_pieces();
  EXPECT_THAT(lines(table_of({pieces[1]})), ElementsAre("1059500+60500 blocked save ongoing"));
  EXPECT_THAT(lines(table_of({pieces[2]})), ElementsAre("1059500+61500 blocked save"));
  EXPECT_THAT(lines(table_of({pieces[0], Window(1060).profile()})),
              ElementsAre("1059500+500 blocked save unseen"));
  EXPECT_THAT(lines(table_of({pieces[0], Window(1060, "other").profile()})),
              ElementsAre("1059500+500 blocked save ongoing"));
  EXPECT_THAT(lines(table_of({Window(1000).wait("save", 1010000, 1020000, "tid=8 ongoing=yes").profile()})),
              ElementsAre("1010000+10000 blocked save unseen"));
}

TEST(Stalls, OfOtherThreadsAndHostsStayApart) {
  Window one(1000, "one");
  one.wait("a", 1001000, 1001100).wait("a", 1001000, 1001100, "pid=7 tid=9");
  EXPECT_EQ(table_of({one.profile()}).stalls.at(0).host, "");
  const StallTable table =
      table_of({one.profile(), Window(1000, "two").wait("a", 1001000, 1001100).profile()});
  ASSERT_EQ(table.stalls.size(), 3);
  EXPECT_EQ(table.stalls[1].host, "one");
  EXPECT_EQ(table.stalls[2].host, "two");
}

TEST(Stalls, ARunningOneHasTheStackOfItsLongestPieceWithOne) {
  const auto piece = [](int64_t start, const std::string& stack, int64_t from, int64_t to,
                        const std::string& more) {
    return Window(start)
        .stall(StallKind::kRunning, stack, from, to, "tid=8 began_us=1059900000 " + more)
        .profile();
  };
  EXPECT_THAT(lines(table_of({piece(1000, "burn", 1059900, 1060000, "ongoing=yes"),
                              piece(1060, "", 1060000, 1120000, "ongoing=yes"),
                              piece(1120, "tail", 1120000, 1120020, "")})),
              ElementsAre("1059900+60120 running burn"));
}

TEST(Stalls, TheLimitKeepsTheLongestAndCountsAll) {
  Window window(1000);
  for (int i = 0; i < 50; ++i) window.wait("a", 1000000 + 1000 * i, 1000100 + 1000 * i + i * 7 % 50);
  const StallTable table = table_of({window.profile()}, {.limit = 3});
  EXPECT_THAT(lines(table),
              ElementsAre("1007000+149 blocked a", "1014000+148 blocked a", "1021000+147 blocked a"));
  EXPECT_EQ(table.summary.records, 50);
}

TEST(Stalls, MoreUnfinishedOnesThanAreKeptStillCountOnce) {
  constexpr int kThreads = 15'000;
  Stalls stalls({.limit = 1});
  for (int64_t start = 1000; start < 1300; start += 60) {
    Window window(start);
    window.wait("hung", start * 1000, (start + 60) * 1000, "tid=1 began_us=1000000000 ongoing=yes");
    for (int tid = 2; tid < 2 + kThreads; ++tid)
      window.wait("a", (start + 59) * 1000, (start + 60) * 1000, fmt::format("tid={} ongoing=yes", tid));
    ASSERT_TRUE(stalls.add(window.profile()));
  }
  const StallTable table = stalls.table();
  EXPECT_EQ(table.summary.records, 5 * kThreads + 1);
  EXPECT_THAT(lines(table), ElementsAre("1000000+300000 blocked hung ongoing"));
}

TEST(Stalls, NameTheFirstFrameOfTheProgramItself) {
  const auto own_frame = [](const std::string& stack) {
    const StallTable table = table_of({Window(1000).wait(stack, 1001000, 1001100).profile()});
    const StallStack& found = *table.stalls.at(0).stack;
    return fmt::format("{}:{}", found.frames.at(found.own_frame).function,
                       found.frames[found.own_frame].line);
  };
  EXPECT_EQ(own_frame("main;save:41;libc.so.6!fwrite;libc.so.6!0x40;[kernel]!schedule"), "save:41");
  EXPECT_EQ(own_frame("main;save:41>nap:3;nanosleep;__clock_nanosleep;[kernel]!schedule"), "nap:3");
  EXPECT_EQ(own_frame("main;query:9;libcurl.so.4!perform:2;libc.so.6!poll"), "perform:2");
  EXPECT_EQ(own_frame("main;load:7;libdl.so.2!0x40;ld-linux-x86-64.so.2!open_verify;[kernel]!schedule"),
            "load:7");
  EXPECT_EQ(own_frame("main;load:7;dlopen;_dl_map_object_from_fd;[kernel]!schedule"), "load:7");
  EXPECT_EQ(own_frame("libc.so.6!start;libc.so.6!read;[kernel]!schedule"), "read:1");
  EXPECT_EQ(own_frame("[kernel]!kthread;[kernel]!schedule"), "schedule:1");
}

TEST(Stalls, PassOverTheLibrariesOfJavaAndNode) {
  for (const std::string file : {"java/lang/Thread.java", "sun/nio/ch/Net.java", "node:fs"}) {
    Profile profile = Window(1000).wait("main;save;library", 1001000, 1001100).profile();
    std::ranges::replace(profile.strings, std::string("src/library.c"), file);
    EXPECT_THAT(lines(table_of({profile})), ElementsAre("1001000+100 blocked save")) << file;
  }
}

TEST(StallLengths, TheP99IsWithinOnePercentAndTheLongestIsExact) {
  StallLengths lengths;
  EXPECT_EQ(lengths.figures(), StallFigures());
  for (int i = 0; i < 100'000; ++i) lengths.add(50ms + 10us * (i * 7 % 100'000));
  const StallFigures figures = lengths.figures();
  EXPECT_EQ(figures.count, 100'000);
  EXPECT_EQ(figures.longest, 1'049'990us);
  EXPECT_GE(figures.p99, 1'039'990us);
  EXPECT_LT(figures.p99, 1'049'990us);
}

// "save 1 61500 61500": the count, the p99 and the longest, for the rows that have stalls.
std::set<std::string> top_stalls(const std::vector<Profile>& profiles, const std::string& metric,
                                 const std::string& by) {
  Top top(metric, by);
  for (const Profile& profile : profiles) EXPECT_TRUE(top.add(profile));
  const Result<TopTable> table = top.table(TopOrder::kSelf, 0);
  std::set<std::string> rows;
  for (const TopRow& row : table.value().rows) {
    const auto [count, p99, longest] = row.stalls;
    if (count != 0) rows.insert(fmt::format("{} {} {} {}", row.name, count, p99 / 1ms, longest / 1ms));
  }
  return rows;
}

TEST(TopStalls, CountAStallOfSeveralWindowsOnce) {
  EXPECT_THAT(top_stalls(three_pieces(), "blocked", "function"),
              ElementsAre("main 1 61500 61500", "save 1 61500 61500"));
  EXPECT_THAT(top_stalls(three_pieces(), "blocked", "waker"), ElementsAre("w 1 61500 61500"));
  EXPECT_THAT(top_stalls(three_pieces(), "blocked", "file"), ElementsAre("/db 1 61500 61500"));
  EXPECT_THAT(top_stalls({three_pieces()[0]}, "blocked", "wait"), ElementsAre("disk 1 500 500"));
}

TEST(TopStalls, AreThoseOfTheMetric) {
  Window window(1000);
  for (int i = 0; i < 199; ++i)
    window.wait("walk;walk", 1000000 + 100 * i, 1000060 + 100 * i, "tid=8 wait=disk");
  window.wait("walk", 1030000, 1032000, "tid=8 wait=disk")
      .stall(StallKind::kRunqueue, "spin", 1040000, 1040070)
      .stall(StallKind::kRunning, "burn", 1050000, 1050150)
      .add("brief", {900'000'000, 0, 0, 5}, "tid=8 time=1004");
  const std::vector<Profile> profiles{window.profile()};
  EXPECT_THAT(top_stalls(profiles, "blocked", "function"), ElementsAre("walk 200 60 2000"));
  EXPECT_THAT(top_stalls(profiles, "wall", "wait"), ElementsAre("[runqueue] 1 70 70", "disk 200 60 2000"));
  EXPECT_THAT(top_stalls(profiles, "overrun", "function"), ElementsAre("burn 1 150 150"));
  EXPECT_THAT(top_stalls(profiles, "cpu", "function"), IsEmpty());
}

}  // namespace
}  // namespace wick
