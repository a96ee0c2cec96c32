// CPython's frames. Each test runs on Debian's python3, and on each interpreter named in WICK_PYTHONS.
#include <gmock/gmock.h>

#include <fstream>
#include <ranges>
#include <set>

#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

std::string script() { return source_path("tests/programs/python_work.py"); }

// "function:line", with the line that ends in this comment.
std::string at(const std::string& function, const std::string& comment) {
  std::ifstream source(script());
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("# " + comment);) ++number;
  return function + ":" + std::to_string(number);
}

// Before 3.11 a name is not qualified.
std::string plain(const std::string& name) { return name.substr(name.rfind('.') + 1); }

// Whether these functions call one another, whatever native frames lie between.
bool has_calls(const NamedSample& sample, const Words& calls) {
  Words names;
  for (const NamedFrame& frame : frames_of(sample, "[python]")) names.push_back(plain(frame.function));
  return !std::ranges::search(names, calls, {}, {}, plain).empty();
}

// From the root on.
Words python_frames(const NamedSample& sample) {
  Words frames;
  for (const NamedFrame& frame : std::views::reverse(sample.frames)) {
    if (frame.module == "[python]")
      frames.push_back(plain(frame.function) + ":" + std::to_string(frame.line));
  }
  return frames;
}

class Python : public testing::TestWithParam<std::string> {
 protected:
  static bool is_at_least(const std::string& version) {
    return run({GetParam(), "-c", "import sys; sys.exit(sys.version_info < (" + version + "))"}).status == 0;
  }

  static Recording record_work(const Words& parts, const Words& prefix = {}) {
    return record(prefix + Words{GetParam(), script()} + parts);
  }
};

TEST_P(Python, FunctionsFilesAndLinesAreWovenBetweenTheNativeFrames) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_work({"chain"});
  const Words expected = {at("<module>", "in module"),
                          at("chain", "in chain"),
                          at("compare", "in callback"),
                          at("比較", "in key"),
                          at("__init__", "in constructor"),
                          at("numbers", "in generator"),
                          at("leaf", "hot")};
  const auto below_qsort = [](const NamedSample& s) { return s.chain().find("qsort") != std::string::npos; };
  const auto is_right = [&](const NamedSample& s) {
    const std::string chain = s.chain();
    const size_t qsort = chain.find("qsort");
    return s.is_whole() && python_frames(s) == expected && chain.find(";chain;") < qsort &&
           qsort < chain.rfind("compare;") &&
           has_in_order(s, {"qsort", "_PyEval_EvalFrameDefault", "比較"}) &&
           std::ranges::find(s.frames, "leaf", &NamedFrame::function)->file == script();
  };
  EXPECT_GT(recording.total("samples", below_qsort), 400);
  EXPECT_GE(measured("known chain", recording.total("cpu", is_right) / recording.total("cpu", below_qsort)),
            0.95)
      << recording.others(is_right);
}

TEST_P(Python, ACancelledCoroutineHasThoseThatAwaitItAndTheEventLoop) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_work({"cancelled"});
  const bool is_linked = is_at_least("3, 10");
  const Words innermost = {at("handler", "in handler"), at("clean_up", "in finally"), at("leaf", "hot")};
  const auto is_right = [&](const NamedSample& s) {
    const Words frames = python_frames(s);
    if (!is_linked) return s.label("unwind") == "skipped_frames" && frames == innermost;
    return s.is_whole() && has_calls(s, {"<module>", "cancelled", "run"}) && has_calls(s, {"Handle._run"}) &&
           !std::ranges::search(frames, innermost).empty();
  };
  EXPECT_GE(recording.total("cpu", is_right) / recording.total_in("cpu", "clean_up"), 0.95)
      << recording.others(is_right);
}

TEST_P(Python, ThreadsAndForkedChildrenHaveTheirOwnFramesInAPidNamespace) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_work({"others"}, {"unshare", "--pid", "--fork"});
  for (const std::string caller : {"Thread.run", "in_child"}) {
    const auto naps = [&](const NamedSample& s) {
      return s.is_whole() && has_calls(s, {caller}) && python_frames(s).back() == at("nap", "nap");
    };
    const double blocked = recording.total("blocked", naps);
    EXPECT_GE(blocked, 0.85 * 0.3e9) << caller;
    EXPECT_NEAR(measured(caller, (blocked + recording.total("runqueue", naps)) / recording.reported(caller)),
                1, 0.15);
  }
  EXPECT_NEAR(
      recording.total("cpu", [](const NamedSample& s) { return has_calls(s, {"in_child", "leaf"}); }) / 0.3e9,
      1, 0.15);
}

TEST_P(Python, ALoopHasItsFramesOnceTheInterpretersConstantsAreReclaimed) {
  WICK_NEEDS_ROOT();
  if (!GetParam().starts_with("/usr/") && run(while_reclaiming({GetParam(), "-c", ""})).status != 0)
    GTEST_SKIP() << "its C library is too old for the library that reclaims";
  const Process python(while_reclaiming({GetParam(), "-c", "def spin():\n while True: pass\nspin()"}));
  await_cpu(python.pid(), std::chrono::milliseconds(300));
  const std::string pid = std::to_string(python.pid());
  const Recording loop = once_known(record({}, {"-p", pid, "-d", "1s"}), "[python]").only(with("tid", pid));
  expect_share(
      "loop", loop, 0.95, [](const NamedSample& s) { return has_calls(s, {"<module>", "spin"}); }, 50);
}

TEST_P(Python, ThreadsThatWereBlockedBeforeTheRecordingHaveTheirFrames) {
  WICK_NEEDS_ROOT();
  const Process python({GetParam(), script(), "stuck"});
  ASSERT_TRUE(eventually([&] { return !python.out().empty(); })) << python.err();
  await_state(python.pid(), 'S');
  const Daemon daemon(only(python) + kNotAdaptive);
  const std::string innermost = at("wait_for", "stuck");
  std::set<std::string> threads;
  EXPECT_TRUE(eventually([&] {
    for (const NamedSample& s : daemon.query().samples) {
      const Words frames = python_frames(s);
      if (s.is_whole() && !frames.empty() && frames.back() == innermost &&
          has_calls(s, {s.label("tid") == s.label("pid") ? "stuck" : "Thread.run"})) {
        threads.insert(s.label("tid"));
      }
    }
    return threads.size() == 301;
  })) << threads.size();
}

TEST_P(Python, ADeepStackIsWholeUpToTheLimitAndSaysSoPastIt) {
  WICK_NEEDS_ROOT();
  if (!is_at_least("3, 11")) GTEST_SKIP() << "each call has native frames too, so the limit is lower";
  const Recording recording = record({GetParam(), script(), "shallow", "deep", "deepest"}, {"-F", "199"});
  const auto whole = [](const NamedSample& s) {
    return s.is_whole() && s.has("leaf") &&
           std::ranges::count(s.frames, "descend", &NamedFrame::function) == 901;
  };
  const auto cut = [](const NamedSample& s) {
    return s.label("unwind") == "too_deep" && has_calls(s, {"descend", "descend", "leaf"});
  };
  EXPECT_NEAR(recording.total("cpu", whole) / 0.2e9, 1, 0.25);
  EXPECT_NEAR(recording.total("cpu", cut) / 0.4e9, 1, 0.25) << recording.others(cut);
}

TEST_P(Python, CodeThatTakesThePlaceOfFreedCodeHasItsOwnName) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_work({"generated"});
  const auto in_made = [](const NamedSample& s) { return s.has("leaf") && s.has("generated"); };
  EXPECT_GT(recording.total("samples", in_made), 200);
  EXPECT_EQ(recording.others([&](const NamedSample& s) { return !in_made(s) || s.has(s.label("thread")); }),
            "");
}

// Whether it has just these Python frames, then a gap and then the leaf, and says that it is broken.
bool breaks_off_below(const NamedSample& sample, const Words& frames) {
  return sample.label("unwind") == "no_frame_pointer" && python_frames(sample) == frames &&
         sample.chain().ends_with(";[missing frames];[anon];");
}

bool is_in_generated_code(const NamedSample& sample) { return sample.chain().ends_with(";[anon];"); }

TEST_P(Python, FramesSurviveCodeThatCannotBeUnwoundRunningAndWaiting) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_work({"multiply", "doze", "below_deep_native_code"});
  const std::string module = at("<module>", "in module");
  const auto multiplies = [&](const NamedSample& s) {
    return breaks_off_below(s, {module, at("multiply", "in kernel")});
  };
  const auto dozes = [&](const NamedSample& s) { return breaks_off_below(s, {module, at("doze", "dozes")}); };
  EXPECT_GT(recording.total("samples", multiplies), 100);
  EXPECT_GE(recording.total("cpu", multiplies), 0.95 * recording.total("cpu", is_in_generated_code))
      << recording.others(multiplies);
  EXPECT_GE(recording.total("blocked", dozes), 0.15e9);

  const auto is_too_deep = [](const NamedSample& s) { return s.label("unwind") == "too_deep"; };
  EXPECT_GT(recording.total("samples", is_too_deep), 10);
  EXPECT_EQ(recording.others([&](const NamedSample& s) {
    return !is_too_deep(s) || has_calls(s, {"<module>", "below_deep_native_code"});
  }),
            "");
}

TEST_P(Python, FramesAreFoundWhereNoStackEverReachesTheInterpreter) {
  WICK_NEEDS_ROOT();
  const Process python({GetParam(), script(), "forever"});
  ASSERT_TRUE(eventually([&] { return python.out().ends_with('\n'); })) << python.err();
  const auto is_seen = [](pid_t pid, const std::string& column, const std::string& innermost) {
    const Daemon daemon(only(std::vector{pid}) + kNotAdaptive);
    const auto is_right = [&](const NamedSample& s) {
      return breaks_off_below(s, {at("<module>", "in module"), innermost});
    };
    return eventually([&] { return daemon.query().total(column, is_right) > 0; });
  };
  EXPECT_TRUE(is_seen(std::stoi(python.out()), "cpu", at("forever", "never returns")));
  EXPECT_TRUE(is_seen(python.pid(), "blocked", at("forever", "pauses")));
}

void expect_frames_from_the_first_sample(const Recording& recording) {
  EXPECT_GT(recording.total("samples",
                            [](const NamedSample& s) {
                              return s.is_whole() && has_calls(s, {"<module>", "briefly", "leaf"});
                            }),
            25);
  const auto evaluates = [](const NamedSample& s) { return s.has("_PyEval_EvalFrameDefault"); };
  const auto has_frames = [&](const NamedSample& s) { return evaluates(s) && !python_frames(s).empty(); };
  EXPECT_GE(recording.total("samples", has_frames), 0.95 * recording.total("samples", evaluates));
}

TEST_P(Python, AShortScriptHasItsFramesFromTheFirstSample) {
  WICK_NEEDS_ROOT();
  expect_frames_from_the_first_sample(record_work({"briefly"}));
  Held python({GetParam(), script(), "briefly"});
  const Daemon daemon(only(python) + kFast);
  ASSERT_EQ(python.run().status, 0);
  expect_frames_from_the_first_sample(daemon.query());
}

INSTANTIATE_TEST_SUITE_P(Each, Python, testing::ValuesIn(versions_of("/usr/bin/python3", "WICK_PYTHONS")));

}  // namespace
}  // namespace wick::test
