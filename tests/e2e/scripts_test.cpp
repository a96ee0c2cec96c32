// What every interpreter must do, on the workloads in tests/programs/scripts/. Each test runs on Debian's
// version, and on those named in WICK_PYTHONS, WICK_RUBIES, WICK_PHPS and WICK_PERLS.
#include <gmock/gmock.h>

#include <deque>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>

#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

struct Call {
  std::string function;
  std::string comment = {};  // At the end of its line. Empty for a function in C.
};

struct Language {
  std::string name;
  std::string script;
  std::vector<Call> outer;  // From the root to the call of native code.
  std::string native;       // Part of the name or the module of a frame that calls back.
  Call callback;
  std::string prefix;  // Of a plain function's name.
  Words compiling;     // The options that make it generate code.
  std::string peer;
};

const std::vector<Language>& languages() {
  static const std::vector<Language> all = {
      {"python",
       "work.py",
       {{"<module>", "in main"}, {"open_shop", "in open"}, {"sort", "in sort"}},
       "",
       {"callback", "in callback"},
       "",
       {"-X", "perf"},
       "py-spy"},
      {"ruby",
       "work.rb",
       {{"<main>", "in main"}, {"Shop.open", "in open"}, {"Shop#sort", "in sort"}, {"Array#sort"}},
       "rb_ary_sort_bang",
       {"block in Shop#sort", "in callback"},
       "Object#",
       {"--yjit"},
       "rbspy"},
      {"php",
       "work.php",
       {{"{main}", "in main"}, {"Shop::open", "in open"}, {"Shop::sort", "in sort"}, {"usort"}},
       "zend_call_function",
       {"Shop::{closure:work.php:44}", "in callback"},
       "",
       {"-n", "-dzend_extension=opcache", "-dopcache.enable_cli=1", "-dopcache.jit=tracing",
        "-dopcache.jit_buffer_size=64M"}},
      {"perl",
       "work.pl",
       {{"<main>", "in main"}, {"Shop::open", "in open"}, {"Shop::sort", "in sort"}},
       "List/Util/Util.so",
       {"main::__ANON__[work.pl:40]", "in callback"},
       "main::"},
  };
  return all;
}

struct Interpreter {
  const Language* language;
  std::string program;
  bool is_compiling;
};

std::ostream& operator<<(std::ostream& out, const Interpreter& one) {
  return out << one.program << (one.is_compiling ? " compiling" : "");
}

std::vector<Interpreter> interpreters(bool needs_peer) {
  const Words variables = {"WICK_PYTHONS", "WICK_RUBIES", "WICK_PHPS", "WICK_PERLS"};
  std::vector<Interpreter> all;
  for (const Language& language : languages()) {
    if (needs_peer && language.peer.empty()) continue;
    const std::string& variable = variables[&language - languages().data()];
    const std::string debians = "/usr/bin/" + language.name + (language.name == "python" ? "3" : "");
    for (const std::string& program : versions_of(debians, variable.c_str())) {
      all.push_back({&language, program, false});
      // Debian's Python is too old for that.
      if (!language.compiling.empty() && program != "/usr/bin/python3")
        all.push_back({&language, program, true});
    }
  }
  return all;
}

class Scripts : public testing::TestWithParam<Interpreter> {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    if (!GetParam().is_compiling) return;
    if (const Outcome trial = run(command({"descend", "0"}));
        trial.out.find("compiling") == std::string::npos) {
      const bool says_so = trial.err.find("built without YJIT") != std::string::npos;  // As on Debian 13.
      ASSERT_TRUE(says_so || !GetParam().program.starts_with("/usr/bin/")) << "Debian's has a compiler";
      GTEST_SKIP() << "this build generates no code";
    }
  }

  [[nodiscard]] Words command(const Words& arguments) const {
    return Words{GetParam().program} + (GetParam().is_compiling ? language_.compiling : Words()) +
           Words{source_path(script_)} + arguments;
  }

  const Process& start(const Words& arguments) {
    const Process& process = running_.emplace_back(command(arguments));
    EXPECT_TRUE(eventually([&] { return process.out().find("ready") != std::string::npos; }))
        << process.err();
    return process;
  }

  [[nodiscard]] std::string at(const Call& call) const {
    return call.comment.empty() ? call.function : frame_at(call.function, script_, call.comment);
  }

  // Python qualifies a local function from 3.11 on.
  [[nodiscard]] std::vector<NamedFrame> script_frames(const NamedSample& sample) const {
    std::vector<NamedFrame> frames = frames_of(sample, module_);
    for (NamedFrame& frame : frames) {
      if (frame.function.starts_with("sort.<locals>."))
        frame.function.erase(0, frame.function.rfind('.') + 1);
    }
    return frames;
  }

  // Whether a native frame that calls back lies between the script's frames at that depth.
  [[nodiscard]] bool calls_back_at(const NamedSample& sample, size_t depth) const {
    size_t script_frames = 0;
    for (const NamedFrame& frame : std::views::reverse(sample.frames)) {
      if (frame.module == module_) {
        ++script_frames;
      } else if (script_frames == depth &&
                 (frame.module + frame.function).find(language_.native) != std::string::npos) {
        return true;
      }
    }
    return false;
  }

  // The known chain, with these calls after its callback.
  [[nodiscard]] Recording::Filter has_chain_to(const std::vector<Call>& inner) const {
    Words wanted;
    for (const Call& call : language_.outer) wanted.push_back(at(call));
    wanted.push_back(at(language_.callback));
    for (const Call& call : inner) wanted.push_back(at({language_.prefix + call.function, call.comment}));
    return [this, wanted](const NamedSample& s) {
      return s.is_whole() && starts_with(script_frames(s), wanted) &&
             calls_back_at(s, language_.outer.size());
    };
  }

  // Generated code does not say which line it is at.
  [[nodiscard]] Recording::Filter spins() const {
    return has_chain_to({{"spin", "in spin"}, {"leaf", GetParam().is_compiling ? "" : "hot"}});
  }

  [[nodiscard]] Recording::Filter naps() const { return has_chain_to({{"nap", "naps"}}); }

  static Recording main_thread(const Recording& recording, const Process& process) {
    return recording.only(with("tid", std::to_string(process.pid())));
  }

  const Language& language_ = *GetParam().language;
  const std::string script_ = "tests/programs/scripts/" + language_.script;
  const std::string module_ = "[" + language_.name + "]";
  std::deque<Process> running_;
};

TEST_P(Scripts, TheDefaultDaemonHasTheKnownChainRunningAndBlocked) {
  const Process& busy = start({"spin", "1000"});
  const Process& napping = start({"nap", "0.06"});
  const Process& stuck = start({"nap", "1000"});
  await_state(stuck.pid(), 'S');
  const Daemon daemon(only({busy.pid(), napping.pid(), stuck.pid()}));
  Recording all;
  // A busy machine switches threads, and so takes samples, just where they read their clock.
  const Recording::Filter is_in_spin = has_chain_to({{"spin"}});
  ASSERT_TRUE(eventually(
      [&] {
        await_cpu(busy.pid(), 1500ms);
        all = daemon.query();
        return main_thread(all, busy).total("samples") >= 250;
      },
      8min));
  expect_share("running", main_thread(all, busy), 0.98, is_in_spin, 250);
  for (const Process* process : {&napping, &stuck}) {
    const Recording waits = main_thread(all, *process);
    EXPECT_GE(measured("blocked", waits.total("blocked", naps()) / waits.total("blocked")), 0.98)
        << waits.others(naps(), "blocked");
  }
  expect_share("at the hot line", main_thread(all, busy), 0.8, spins(), 250);
}

// The script's stack and the native one disagree while a call begins or ends, which here is much of the time.
TEST_P(Scripts, TinyCallbacksLeaveTheirCallerInItsPlace) {
  const std::string caller = language_.prefix + "tiny_callbacks";
  const Recording part =
      record(command({"tiny_callbacks"}), kDense).only([&](const NamedSample& s) { return s.has(caller); });
  expect_share("tiny callbacks", part, 0.98, [&](const NamedSample& s) {
    const std::vector<NamedFrame> frames = script_frames(s);
    // Both are outside any native code that calls back.
    return starts_with(frames, {language_.outer[0].function, caller}) &&
           (language_.native.empty() || (!calls_back_at(s, 0) && !calls_back_at(s, 1)));
  });
}

// A build that has neither makes a plain call.
TEST_P(Scripts, AnotherThreadOrFiberHasItsOwnFrames) {
  const Recording part = record(command({"elsewhere"}), kDense).only([&](const NamedSample& s) {
    return s.has(language_.prefix + "aside");
  });
  expect_share("elsewhere", part, 0.98, [&](const NamedSample& s) {
    return has_in_order(s, {language_.prefix + "aside", language_.prefix + "spin"}) &&
           s.has(language_.outer[0].function) ==
               s.has_chain(language_.prefix + "elsewhere;" + language_.prefix + "aside");
  });
}

TEST_P(Scripts, ADeepStackKeepsItsInnermostFramesAndSaysThatItIsCut) {
  const Recording recording = record(command({"descend", "1500"}), {"-F", "199"});
  const auto is_cut = [&](const NamedSample& s) {
    const std::vector<NamedFrame> frames = script_frames(s);
    return s.label("unwind") == "too_deep" && (frames.size() >= 500 || s.frames.size() >= 1020) &&
           frames[0].function == language_.prefix + "descend" && s.has(language_.prefix + "spin");
  };
  EXPECT_NEAR(recording.total("cpu", is_cut) / 0.2e9, 1, 0.3) << recording.others(is_cut);
}

TEST(RubyThreads, OneThatStillWaitsIsWholePastItsFrameOfAMegabyte) {
  WICK_NEEDS_ROOT();
  const Process ruby(
      {"/usr/bin/ruby", "-e", "def nap = sleep\nThread.new { puts; $stdout.flush; nap }.join"});
  ASSERT_TRUE(eventually([&] { return !ruby.out().empty(); })) << ruby.err();
  await_state(ruby.pid(), 'S');
  const Recording recording = record({}, {"-p", std::to_string(ruby.pid()), "-d", "1s"});
  EXPECT_GT(recording.total_in("blocked", "Object#nap"), 0);
  EXPECT_EQ(recording.others(&NamedSample::is_whole, "blocked"), "");
}

// Only the last word of a name, since the peers qualify names in their own ways.
std::string without_owner(const std::string& name) {
  const std::string function = name.substr(0, name.find(" [c function]"));
  return function.substr(function.find_last_of(".# ") + 1);
}

class ScriptsWithAPeer : public Scripts {};

TEST_P(ScriptsWithAPeer, AgreeOnTheSharesOfStacks) {
  const std::string& peer = language_.peer;
  if (run({"sh", "-c", "command -v " + peer}).status != 0) GTEST_SKIP() << "needs " << peer;
  const std::string pid = std::to_string(start({"split"}).pid());
  const TempDir folder;
  const Words options =
      peer == "rbspy" ? Words{"--silent", "--raw-file", folder / "raw", "--file"} : Words{"-o"};
  const Outcome spy =
      run(Words{peer, "record", "--pid", pid, "-d", "8", "-r", "499", "--format", "speedscope"} + options +
          Words{folder / "peer"});
  if (spy.status != 0) GTEST_SKIP() << peer << " cannot read this build: " << spy.err;

  // rbspy gives each frame its function's last line, and cannot name a method in C in a stripped file.
  const auto key = [&](const std::string& function, int64_t line, const std::string& file) {
    if (!file.ends_with(language_.script) || function.find("[c function]") != std::string::npos)
      return std::string();
    return without_owner(function) + ":" + (peer != "rbspy" ? std::to_string(line) : "") + ";";
  };
  std::map<std::string, double> difference;
  const nlohmann::json theirs = nlohmann::json::parse(std::ifstream(folder / "peer"));
  if (theirs["profiles"].empty()) GTEST_SKIP() << peer << " has no samples of this build";
  const nlohmann::json& samples = theirs["profiles"][0]["samples"];
  for (const nlohmann::json& sample : samples) {
    std::string stack;
    for (const size_t number : sample) {
      const nlohmann::json& frame = theirs["shared"]["frames"][number];
      stack += key(frame["name"], frame["line"].is_null() ? 0 : frame["line"].get<int64_t>(), frame["file"]);
    }
    difference[stack] += 1.0 / static_cast<double>(samples.size());
  }
  const Recording ours = record({}, {"-p", pid, "-d", "4s"});
  const double total = ours.total("cpu");
  for (const NamedSample& sample : ours.samples) {
    std::string stack;
    for (const NamedFrame& frame : script_frames(sample))
      stack += key(frame.function, frame.line, frame.file);
    difference[stack] -= static_cast<double>(sample.values.at("cpu")) / total;
  }
  double agreement = 1;
  for (const auto& [stack, share] : difference) agreement -= std::abs(share) / 2;
  EXPECT_GE(measured("agreement", agreement), 0.95) << testing::PrintToString(difference);
}

INSTANTIATE_TEST_SUITE_P(Each, Scripts, testing::ValuesIn(interpreters(false)));
INSTANTIATE_TEST_SUITE_P(Each, ScriptsWithAPeer, testing::ValuesIn(interpreters(true)));

}  // namespace
}  // namespace wick::test
