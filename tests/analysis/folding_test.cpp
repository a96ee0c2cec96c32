// Which frames --frames folds.
#include <gmock/gmock.h>

#include "analysis/query/filter.h"
#include "analysis/reports/stalls_stack.h"
#include "analysis/reports/top.h"
#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using enum FrameLevel;
using testing::ElementsAre;
using Parts = std::vector<std::string>;

constexpr const char* kStart = "python3.11!_start;libc.so.6!__libc_start_main;python3.11!Py_RunMain";
constexpr const char* kEval = "python3.11!PyObject_Call>eval";
constexpr const char* kMain = "[python]!main:3@/srv/app.py";
constexpr const char* kWork = "[python]!work:9@/srv/app.py";
constexpr const char* kLoads = "[python]!loads@/usr/lib/python3.11/json/__init__.py";
constexpr const char* kServe = "[python]!serve@/venv/lib/python3.11/site-packages/web/run.py";
constexpr const char* kNumpy = "/venv/lib/python3.11/site-packages/numpy/core.so!matmul";
constexpr const char* kKernel = "[kernel]!entry>schedule";

Profile filtered(const Parts& parts, const Query& query) {
  Profile profile = Sketch().add(absl::StrJoin(parts, ";"), {1}).profile();
  Filter::compile(query).value().apply(profile);
  return profile;
}

std::string shown(const Parts& parts, const Query& query) {
  const std::string text = absl::StrJoin(describe(filtered(parts, query)), "|");
  return text.substr(0, text.rfind(" ["));
}

std::string shown(const Parts& parts, FrameLevel level) { return shown(parts, Query{.frames = level}); }

TEST(AppFrames, NoLanguagesPackagesClaimAProgramOrItsOwnScripts) {
  const auto app = [](const Parts& parts) { return shown(parts, FrameLevel::kApp); };
  EXPECT_EQ(app({"/usr/local/vendor/bin/server!mine;libc.so.6!printf"}), "mine");
  EXPECT_EQ(app({"[perl]!start@/srv/a.pl;[perl]!mine@/usr/local/app/lib/My.pm;[perl]!theirs@local/lib/perl5/"
                 "Dep.pm"}),
            "start;mine");
}

TEST(ScriptFrames, LackTheInterpreterItsStartAndItsCallsOfLibc) {
  EXPECT_EQ(
      shown({kStart, kEval, kMain, kEval, kWork, "python3.11!PyObject_Malloc;libc.so.6!malloc"}, kScript),
      "main;work");
  EXPECT_EQ(shown({kStart, kMain, "python3.11!time_sleep;libc.so.6!clock_nanosleep", kKernel}, kScript),
            "main;entry>schedule");
  EXPECT_EQ(shown({"libc.so.6!clone3;libc.so.6!start_thread", kEval, kWork}, kScript), "work");
}

TEST(ScriptFrames, KeepAnExtensionAndWhatItCalls) {
  EXPECT_EQ(shown({kStart, kMain, kEval, kNumpy, "libc.so.6!memcpy", kKernel}, kScript),
            "main;matmul;memcpy;entry>schedule");
  EXPECT_EQ(shown({kStart, kMain, kNumpy, kEval, "libc.so.6!malloc"}, kScript), "main;matmul");
  EXPECT_EQ(shown({kStart, kMain, kNumpy, "libc.so.6!qsort", kEval, kWork}, kScript),
            "main;matmul;qsort;work");
  EXPECT_EQ(shown({"[unwind]!gap@", kMain, "[unwind]!gap@", kWork, "blas.so!dgemm"}, kScript),
            "gap;main;gap;work;dgemm");
}

TEST(ScriptFrames, LeaveAStackWithoutAScriptAlone) {
  for (const Parts& parts : {Parts{kStart, "python3.11!gc_collect;libc.so.6!free", kKernel},
                             Parts{"libc.so.6!start_thread;main;[jit]!lua_f@a.lua;[anon]!0x50"}, Parts{}})
    EXPECT_EQ(shown(parts, kScript), shown(parts, kAll));
}

TEST(ScriptFrames, LackGeneratedCodeUnlessAnExtensionCallsIt) {
  EXPECT_EQ(shown({kStart, "[jit]!trampoline@", kEval, kMain, "[anon]!0x50", kWork, "[anon]!0x60"}, kScript),
            "main;work");
  EXPECT_EQ(shown({kStart, kMain, kNumpy, "[jit]!kernel@"}, kScript), "main;matmul;kernel");
}

TEST(ScriptFrames, KeepTheProgramThatEmbedsAnInterpreter) {
  const std::string host = "libc.so.6!start_thread;query";
  EXPECT_EQ(
      shown({host, "libpython3.so!eval", kMain, "libpython3.so!call;callback;libpython3.so!eval", kWork},
            kScript),
      "start_thread;query;main;callback;work");
  // Linked in, it can be told from its host only between two script frames.
  EXPECT_EQ(shown({host, "eval", kMain, "call;eval", kWork, "call", kNumpy, "eval", kMain, "call;callback"},
                  kScript),
            "start_thread;query;eval;main;work;matmul;main;call;callback");
}

TEST(ScriptFrames, LackAnEnginesLauncherAndBuiltins) {
  EXPECT_EQ(
      shown({"libc.so.6!start_thread;/jdk/lib/libjli.so!JavaMain;libjvm.so!call;[java]!Shop.main@Shop.java",
             "/jdk/lib/libnio.so!read0;libc.so.6!read"},
            kScript),
      "Shop.main;read0;read");
  EXPECT_EQ(shown({"node!Start;libuv.so.1!uv_run;node!Invoke;[js]!serve@/"
                   "a.js;node!Builtins_ArrayMap;[js]!each@/a.js"},
                  kScript),
            "serve;each");
}

TEST(AppFrames, LackLibrariesPackagesBuiltInFunctionsAndTheKernel) {
  EXPECT_EQ(shown({kStart, kServe, kEval, kMain, kLoads, kWork, kNumpy, "/opt/blas.so!dgemm", kKernel}, kApp),
            "main;work");
  EXPECT_EQ(shown({kStart, kMain, "[python]!__init__@<string>"}, kApp), "main");
  const Parts built_in{kStart, kMain, "[python]!each:0@", kWork, "[python]!usleep:0@"};
  EXPECT_EQ(shown(built_in, kScript), "main;each;work;usleep");
  EXPECT_EQ(shown(built_in, kApp), "main;work");
  EXPECT_EQ(shown({"[js]!emit@node:events;[js]!route@/a/node_modules/web/x.js;[js]!serve@/a/x.js"}, kApp),
            "serve");
  EXPECT_EQ(
      shown(
          {"[java]!Filter.run@org/apache/Filter.java;[java]!List.each@java/util/List.java>Shop.add@Shop.java>"
           "Map.get@java/util/Map.java"},
          kApp),
      "Shop.add");
}

TEST(AppFrames, KeepTheAppsOwnNativeCode) {
  EXPECT_EQ(shown({kStart, kMain, kEval, "/srv/fast.so!crunch;libc.so.6!memcpy"}, kApp), "main;crunch");
  EXPECT_EQ(shown({kStart, kMain, kLoads, kEval, "/srv/fast.so!crunch"}, kApp), "main");
  EXPECT_EQ(
      shown({"libc.so.6!__libc_start_main;main;libz.so.1!inflate;refill;libc.so.6!read", kKernel}, kApp),
      "main;refill");
}

TEST(AppFrames, AreTheNextBestWhereTheAppHasNone) {
  EXPECT_EQ(shown({kStart, kServe, kEval, kLoads, kKernel}, kApp), "serve;loads");
  EXPECT_EQ(shown({"libc.so.6!start_thread;libjvm.so!collect", kKernel}, kApp), "start_thread;collect");
  EXPECT_EQ(shown({kKernel}, kApp), "entry>schedule");
}

TEST(FoldedFrames, AreSeenByTheFilters) {
  const Parts stack{kStart, kMain, "python3.11!gc_collect"};
  EXPECT_EQ(shown(stack, {.focus = "gc_collect", .frames = kScript}), "main");
  EXPECT_TRUE(filtered(stack, {.ignore = "gc_collect", .frames = kScript}).samples.empty());
  EXPECT_EQ(filtered(stack, {.hide = "app.py", .frames = kScript}).samples.size(), 1);
  EXPECT_TRUE(filtered(stack, {.hide = "python|libc", .frames = kScript}).samples.empty());
}

TEST(FoldedFrames, GiveTheirTimeToTheLineOfTheirCallerAndStayKernelTime) {
  Top top("cpu", "line");
  ASSERT_TRUE(top.add(filtered({kStart, kMain, kEval, kWork, kLoads, kKernel}, {.frames = kApp})));
  const TopTable table = top.table(TopOrder::kSelf, 0).value();
  Parts rows;
  for (const TopRow& row : table.rows)
    rows.push_back(fmt::format("{} {} {}", row.name, row.self, row.kernel));
  EXPECT_THAT(rows, ElementsAre("work /srv/app.py:9 1 1", "main /srv/app.py:3 0 1"));
  EXPECT_EQ(table.summary.kernel, 1);
}

TEST(FoldedFrames, OfAStallLeaveItsPlaceToAScriptFunction) {
  const auto places = [](const Parts& parts, std::optional<size_t> moved_to = {}) {
    const Profile profile = filtered(parts, {});
    StallStacks stacks(kScript);
    stacks.begin(profile);
    StallStack whole = *stacks.stack(profile.samples[0].stack);
    whole.own_frame = moved_to.value_or(whole.own_frame);
    return fmt::format("{} {}", whole.own().function, whole.shown().own().function);
  };
  EXPECT_EQ(places({kStart, kLoads, "python3.11!scan_string", kKernel}), "scan_string loads");
  EXPECT_EQ(places({"libjvm.so!call;[java]!Thread.run@java/Thread.java;[java]!Map.get@java/Map.java"}),
            "call Map.get");
  EXPECT_EQ(places({kStart, kMain, kEval, kWork, kLoads, kKernel}), "work work");
  EXPECT_EQ(places({kStart, kMain, kEval, kWork}, 1), "eval main");
}

}  // namespace
}  // namespace wick::test
