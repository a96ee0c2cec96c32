// HotSpot's frames. Each test runs on the `java` on PATH, and on each that is named in WICK_JAVAS. A JVM gets
// no flag unless the test is about one.
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/e2e/container.h"
#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;

// The method of package `work`, at the line of its source file that ends in this comment.
std::string at(const std::string& method, const std::string& comment) {
  const std::string file = method.substr(0, method.find_first_of("$.")) + ".java";
  return frame_at("work." + method, "tests/programs/java/work/" + file, comment);
}

std::vector<NamedFrame> methods(const NamedSample& sample) { return frames_of(sample, "[java]"); }

Words below_repeat(const Words& callees) {
  return Words{at("Part$Runner.run", "in run"), at("Part.repeat", "in repeat")} + callees;
}

Recording::Filter has_methods(const Words& wanted) {
  return [=](const NamedSample& s) { return equals(methods(s), wanted); };
}

Recording::Filter is_known_chain() {
  return has_methods(below_repeat({at("Parts$Chain.step", "in chain"), at("Parts$Chain.outer", "in outer"),
                                   at("Parts$Chain.middle", "in middle"), "work.Parts.leaf"}));
}

// All samples of the thread that has this name in any of them.
Recording thread_named(const Recording& recording, const std::string& name) {
  const auto found = std::ranges::find_if(recording.samples, with("thread", name));
  return found == recording.samples.end() ? Recording{} : recording.only(with("tid", found->label("tid")));
}

bool is_in_stub(const NamedSample& sample) {
  const auto leaf =
      std::ranges::find_if(sample.frames, [](const NamedFrame& f) { return f.module != "[kernel]"; });
  return leaf != sample.frames.end() && leaf->module == "[java]" && leaf->function.starts_with('[');
}

void expect_jni_both_ways(const Recording& part, double samples) {
  const Words up =
      below_repeat({at("Parts$Jni.step", "in jni"), "work.Parts$Jni.down", at("Parts$Jni.up", "in up")});
  const auto in_java = has_methods(up + Words{"work.Parts.leaf"});
  const auto in_c = [spins = up + Words{"work.Parts$Jni.spin"}](const NamedSample& s) {
    return equals(methods(s), spins) &&
           has_in_order(s, {"work.Parts$Jni.spin", "Java_work_Parts_00024Jni_spin", "native_leaf"});
  };
  const auto is_right = [&](const NamedSample& s) {
    return has_in_order(s, {"work.Parts$Jni.down", "Java_work_Parts_00024Jni_down", "call_java",
                            "work.Parts$Jni.up"}) &&
           (in_java(s) || in_c(s));
  };
  expect_share("JNI", part, 0.99, is_right, samples);
  EXPECT_GT(part.total("samples", in_java), 0);
  EXPECT_GT(part.total("samples", in_c), 0);
}

// The least time that any thread of the part "waits" was blocked with the right stack and its whole name.
double least_blocked(const Recording& recording) {
  double least = INFINITY;
  for (const std::string kind : {"parks", "sleeps", "awaits", "reads", "locks"}) {
    const Words callers =
        kind == "parks" ? Words{"work.Waits.run", "work.Waits$Parker.step"} : Words{"work.Waits.run"};
    const Words wanted = callers + Words{at("Waits." + kind, kind)};
    const double blocked = recording.total("blocked", [&](const NamedSample& s) {
      return s.is_whole() && starts_with(methods(s), wanted) &&
             s.label("thread") == "a-waiting-thread-that-" + kind;
    });
    least = std::min(least, measured("blocked in " + kind, blocked));
  }
  return least;
}

void await_output(const Process& java, const std::string& word) {
  ASSERT_TRUE(eventually([&] { return java.out().find(word) != std::string::npos; })) << java.err();
}

// SIGQUIT makes a JVM print its threads, or else start a thread that listens on a socket.
void expect_undisturbed(const Process& java) {
  const std::string pid = std::to_string(java.pid());
  EXPECT_THAT(java.out(), testing::Not(testing::HasSubstr("thread dump")));
  EXPECT_FALSE(fs::exists("/tmp/.java_pid" + pid));
  for (const fs::directory_entry& thread : fs::directory_iterator("/proc/" + pid + "/task")) {
    EXPECT_NE(read_file(thread.path() / "comm", 64).value_or(""), "Attach Listener\n");
  }
}

class Java : public testing::TestWithParam<std::string> {
 protected:
  static Words work(const Words& parts, const Words& flags = {}) {
    return Words{GetParam()} + flags + Words{"-cp", workload("java"), "work.Work"} + parts;
  }
};

TEST_P(Java, CompiledCodeStubsAndJniHaveTheirCallers) {
  WICK_NEEDS_ROOT();
  const Recording recording = record(
      work({"chain", kPart, "megamorphic", kPart, "stubs", kPart, "jni", kPart, "crossings", kPart}), kDense);
  const Recording chain = thread_named(recording, "chain");
  expect_share("known chain", chain, 0.99, is_known_chain());
  expect_share("source file", chain, 0.99, [](const NamedSample& s) {
    return !methods(s).empty() && methods(s).back().file == "work/Parts.java";
  });

  const Recording megamorphic = thread_named(recording, "megamorphic");
  const Words dispatches = below_repeat({"work.Parts$Megamorphic.step"});
  expect_share("megamorphic calls", megamorphic, 0.99, [&](const NamedSample& s) {
    const std::vector<NamedFrame> frames = methods(s);
    return equals(frames, dispatches) ||
           (starts_with(frames, dispatches) && frames.size() == dispatches.size() + 1 &&
            frames.back().function.starts_with("work.Parts$Megamorphic$"));
  });
  EXPECT_GT(measured("in dispatch stubs", megamorphic.cpu_share(is_in_stub)), 0.01);

  const Recording stubs = thread_named(recording, "stubs");
  const Words copies = below_repeat({"work.Parts$Stubs.step"});
  expect_share("stubs", stubs, 0.99, [&](const NamedSample& s) { return starts_with(methods(s), copies); });
  EXPECT_GT(measured("in arraycopy and other stubs", stubs.cpu_share(is_in_stub)), 0.1);

  expect_jni_both_ways(thread_named(recording, "jni"), 500);

  // A sample can fall anywhere on the way down or up.
  Words way = below_repeat({});
  std::vector<Words> places;
  for (const char* method : {"work.Parts$Crossings.step", "work.Parts$Jni.down", "work.Parts$Jni.up"}) {
    places.push_back(way = way + Words{method});
  }
  for (const char* method : {"work.Parts.leaf", "work.Parts$Jni.spin"}) places.push_back(way + Words{method});
  expect_share("JNI crossings", thread_named(recording, "crossings"), 0.99, [&](const NamedSample& s) {
    return std::ranges::any_of(places, [&](const Words& place) { return equals(methods(s), place); });
  });
}

TEST_P(Java, EachTierHasTheChainAndDebugNonSafepointsAddsTheInlinedCallee) {
  WICK_NEEDS_ROOT();
  const Recording recording = record(
      together({work({"chain=interpreted", kPart}, {"-Xint"}),
                work({"chain=C1", kPart}, {"-XX:TieredStopAtLevel=1"}),
                work({"inlined", kPart}, {"-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"})}),
      kDense);
  for (const std::string tier : {"interpreted", "C1"}) {
    expect_share(tier, thread_named(recording, tier), 0.99, is_known_chain());
  }
  const std::string hot = at("Parts.leaf", "hot");
  expect_share("the interpreter's line", thread_named(recording, "interpreted"), 0.95,
               [&](const NamedSample& s) { return s.has_frames({hot}); });
  expect_share("inlined callee and line", thread_named(recording, "inlined"), 0.95,
               has_methods(below_repeat({at("Parts$Inlined.step", "in inlined"),
                                         at("Parts$Inlined.caller", "in caller"),
                                         at("Parts$Inlined.callee", "inlined and hot")})));
}

TEST_P(Java, NamesAndLinesInReclaimedPagesAreRead) {
  WICK_NEEDS_ROOT();
  const Recording recording = record(while_reclaiming(work({"chain", kPart, "megamorphic", kPart})), kDense);
  expect_share("known chain", thread_named(recording, "chain"), 0.99, is_known_chain());
  const Recording megamorphic = thread_named(recording, "megamorphic");
  EXPECT_GT(megamorphic.total_in("samples", "[vtable chunks]"), 0);
  // The JDK's own methods lie in its archive too.
  const auto joins = [](const NamedSample& s) {
    const std::vector<NamedFrame> frames = methods(s);
    const auto join = std::ranges::find(frames, "java.lang.Thread.join", &NamedFrame::function);
    return join != frames.end() && join->line > 0 && join->file == "java/lang/Thread.java";
  };
  EXPECT_GE(recording.total("blocked", joins), 1.6e9);
}

TEST_P(Java, ThreadsHaveTheirWholeNamesAndFinishedWaitsTheirFramesInNamespaces) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Words arguments = {
      "-cp", folder / "programs/java", "work.Work", "chain", kPart, "names", "100", "waits", "300"};
  const Recording recording = record(in_namespaces(folder, GetParam(), arguments), kDense);
  expect_share("known chain", thread_named(recording, "chain"), 0.99, is_known_chain());
  for (const std::string name :
       {"a-thread-with-a-long-name-1", "Größenprüfung-der-Bestellungen", "注文を処理するスレッド-🧵"}) {
    expect_share(name, thread_named(recording, name), 0.95, with("thread", name), 150);
  }
  EXPECT_GE(least_blocked(recording), 0.85 * 0.3e9);
}

TEST_P(Java, TheDefaultDaemonReadsJvmsThatAreOlderThanItAndLeavesThemAlone) {
  WICK_NEEDS_ROOT();
  const Process waiting(work({"waits", "1000000"}));
  await_output(waiting, "waiting");
  const Process busy(while_reclaiming(work({"chain", "1000000"})));
  await_output(busy, "warm");
  const Daemon daemon(only({busy.pid(), waiting.pid()}));
  const Recording recording = expect_share_once_known(
      daemon, busy.pid(), "[java]", [](const Recording& all) { return thread_named(all, "chain"); },
      is_known_chain());
  EXPECT_GT(least_blocked(recording), 0);
  expect_undisturbed(busy);
  expect_undisturbed(waiting);
}

TEST_P(Java, RecordFindsThreadsThatWereAlreadyWaitingAndSendsNoSignal) {
  WICK_NEEDS_ROOT();
  const Process java(work({"waits", "1000000"}));
  await_output(java, "waiting");
  const Recording recording = record({}, {"-p", std::to_string(java.pid()), "-d", "500ms"});
  EXPECT_GE(least_blocked(recording), 0.85 * 0.5e9);
  expect_undisturbed(java);
}

TEST_P(Java, AMountedVirtualThreadHasItsFramesAlsoAfterItHasParked) {
  WICK_NEEDS_ROOT();
  const Outcome probe = run(work({"virtual", "0"}));
  if (probe.err.find("NoSuchMethodException") != std::string::npos) GTEST_SKIP() << "needs Java 21";
  const Recording recording = record(work({"virtual", "400"}), kDense);
  const Recording part = recording.only([](const NamedSample& s) { return s.has("work.Parts.leaf"); });
  const auto is_below = [](const std::string& method) {
    const Words callers = Words{"work.Virtual$$Lambda.run", "work.Virtual.lambda$measure$0"} +
                          Words(5, "work.Virtual.descend") +
                          Words{method, "work.Virtual.compute", "work.Parts.leaf"};
    return [=](const NamedSample& s) {
      const std::vector<NamedFrame> frames = methods(s);
      return equals({std::ranges::find(frames, callers.front(), &NamedFrame::function), frames.end()},
                    callers);
    };
  };
  const auto is_fresh = is_below("work.Virtual.fresh");
  const auto is_resumed = is_below("work.Virtual.resumed");
  expect_share("virtual thread", part, 0.99,
               [&](const NamedSample& s) { return is_fresh(s) || is_resumed(s); });
  EXPECT_NEAR(measured("before parking", part.total("cpu", is_fresh) / 0.4e9), 1, chance(1200));
  EXPECT_NEAR(measured("after parking", part.total("cpu", is_resumed) / 0.4e9), 1, chance(1200));
}

TEST_P(Java, TheNamesOfAShortProcessOutliveIt) {
  WICK_NEEDS_ROOT();
  Held java(work({"chain", "150"}));
  const Daemon daemon(only(java) + kFast);
  ASSERT_EQ(java.run().status, 0);
  expect_share("known chain", thread_named(daemon.query(), "chain"), 0.95, is_known_chain(), 75);
}

TEST_P(Java, APlantedRegressionIsTheFirstRowOfADiffAcrossARestart) {
  WICK_NEEDS_ROOT();
  expect_regression(work({"steady", "200", "grows", "150"}), work({"steady", "200", "grows", "450"}),
                    "work.Parts$Grows.step");
}

TEST_P(Java, UnloadingDeoptimisationAndCollectionGiveNoImpossibleChain) {
  WICK_NEEDS_ROOT();
  // In a small code cache, new code takes the place of old code sooner.
  expect_only_possible_chains(
      work({}, {"-XX:ReservedCodeCacheSize=4m"}), "[java]",
      {{"work.Churn.run", {"work.Churn.live", "work.Work.cpuTime", "*"}},
       {"work.Churn.live", {"work.Churn.load", "work.Churn.exercise", "work.MadeN.enter"}},
       {"work.Churn.exercise", {"work.MadeN.enter", "work.Work.cpuTime"}},
       {"work.MadeN.enter", {"work.MadeN.middleN", "work.MadeN.leftN"}},
       {"work.MadeN.middleN", {"work.MadeN.changeN", "work.MadeN$Base.factorN", "work.MadeN$Other.factorN"}},
       {"work.MadeN.changeN", {"work.MadeN.rightN", "*"}},
       {"work.MadeN.leftN", {}},
       {"work.MadeN.rightN", {}},
       {"work.MadeN$Base.factorN", {}},
       {"work.MadeN$Other.factorN", {}}});
}

class PortableJava : public Java {};

TEST_P(PortableJava, CompiledCodeJniAndWaitingThreadsHaveTheirFrames) {
  WICK_NEEDS_ROOT();
  const std::string time = portable_ms(500);
  const Recording recording =
      record(work({"chain", time, "jni", time, "waits", "300"}), {"-F", portable_rate()});
  expect_share("known chain", without_overhead(thread_named(recording, "chain")), 0.99, is_known_chain(),
               250);
  expect_jni_both_ways(without_overhead(thread_named(recording, "jni")), 250);
  EXPECT_GT(least_blocked(recording), 0);
}

INSTANTIATE_TEST_SUITE_P(Each, Java, testing::ValuesIn(versions_of("java", "WICK_JAVAS")));
INSTANTIATE_TEST_SUITE_P(, PortableJava, testing::ValuesIn(versions_of("java", "WICK_JAVAS")));

}  // namespace
}  // namespace wick::test
