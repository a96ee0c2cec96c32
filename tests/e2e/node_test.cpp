// V8's frames. Each test runs on the `node` on PATH, and on each that is named in WICK_NODES. Node.js gets no
// flag unless the test is about one.
#include <gmock/gmock.h>

#include "tests/e2e/container.h"
#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

// The function, at the line that ends in this comment. The build's copy of the script ends in .mjs.
std::string at(const std::string& function, const std::string& comment) {
  std::string frame = frame_at(function, "tests/programs/node_work.js", comment);
  return frame.insert(frame.rfind(".js") + 1, "m");
}

// From the script's top level on, so without the functions of Node.js that load it.
std::vector<NamedFrame> functions(const NamedSample& sample) {
  const std::vector<NamedFrame> frames = frames_of(sample, "[js]");
  const auto is_ours = [](const NamedFrame& frame) { return frame.file.ends_with("/node_work.mjs"); };
  return {std::ranges::find_if(frames, is_ours), frames.end()};
}

Words below_main(const Words& callees) { return Words{"(anonymous) node_work.mjs:1", "main"} + callees; }

Words below_repeat(const Words& callees) {
  return below_main({at("measure", "in measure"), at("repeat", "in repeat")}) + callees;
}

Recording::Filter has_functions(const Words& wanted) {
  return [=](const NamedSample& s) { return equals(functions(s), wanted); };
}

Recording::Filter is_known_chain() {
  return has_functions(
      below_repeat({at("chain", "in chain"), at("outer", "in outer"), at("中間", "in middle"), "leaf"}));
}

Words callers_of_compare() {
  return below_repeat({at("sorts", "in sorts"), at("compare", "in compare"), "leaf"});
}

// V8 also compiles and collects in the thread itself, for a few milliseconds at a time. That is not time in a
// known chain. It is told by native frames, which need no walker.
Recording thread_named(const Recording& recording, const std::string& name) {
  return recording.only([&](const NamedSample& s) {
    return s.label("thread") == name && !has_in_order(s, {"v8::internal::Compiler::"}) &&
           !has_in_order(s, {"v8::internal::Heap::CollectGarbage"});
  });
}

// How long the part "waits" was blocked in that thread with the right stack.
double blocked_in(const Recording& recording, const std::string& thread) {
  const auto is_right = has_functions(below_main({"waits", "waitStep", at("blocks", "blocks")}));
  return measured("blocked in " + thread, recording.total("blocked", [&](const NamedSample& s) {
    return s.label("thread") == thread && s.is_whole() && is_right(s);
  }));
}

Words both_wait(const std::string& milliseconds) {
  return {"worker", "waits=worker waits", milliseconds, "waits", milliseconds};
}

void await_output(const Process& node, const std::string& text) {
  ASSERT_TRUE(eventually([&] { return node.out() == text; })) << node.out() << node.err();
}

class NodeJs : public testing::TestWithParam<std::string> {
 protected:
  static Words work(const Words& parts, const Words& flags = {}) {
    return Words{GetParam()} + flags + Words{workload("node_work.mjs")} + parts;
  }
};

TEST_P(NodeJs, OptimisedCodeHasItsCallersItsInlinedCalleesAndTheirLines) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record(work({"chain", kPart, "inlined", kPart, "replaced", kPart, "megamorphic", kPart}), kDense);
  expect_share("known chain", thread_named(recording, "chain"), 0.99, is_known_chain());

  const Words inlined = {at("caller", "in caller"), at("callee", "inlined and hot")};
  expect_share("inlined callee and line", thread_named(recording, "inlined"), 0.95,
               has_functions(below_repeat(Words{at("inlined", "in inlined")} + inlined)));
  expect_share("the same after on-stack replacement", thread_named(recording, "replaced"), 0.95,
               has_functions(below_main(Words{at("replaced", "in replaced")} + inlined)));

  const auto dispatches = has_functions(below_repeat({"megamorphic"}));
  const auto is_called = has_functions(below_repeat({"megamorphic", "area"}));
  const Recording megamorphic = thread_named(recording, "megamorphic");
  expect_share("megamorphic calls", megamorphic, 0.99,
               [&](const NamedSample& s) { return dispatches(s) || is_called(s); });
  EXPECT_GT(megamorphic.total("samples", is_called), 0);
}

TEST_P(NodeJs, BuiltinsRegularExpressionsAddOnsAndWebAssemblyAreInTheirPlaces) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record(work({"sorts", kPart, "maps", kPart, "matches", kPart, "native", kPart, "wasm", kPart}), kDense);
  const auto compares = has_functions(callers_of_compare());
  // Debian's build is stripped, so builtins and WebAssembly have frames but no names.
  const bool has_names =
      run({"sh", "-c", R"sh(nm "$(command -v "$0")" | grep -q Builtins_)sh", GetParam()}).status == 0;
  expect_share("sort", thread_named(recording, "sorts"), 0.99, [&](const NamedSample& s) {
    return compares(s) && has_in_order(s, {"sorts", has_names ? "Builtins_" : "", "compare"});
  });
  expect_share("map", thread_named(recording, "maps"), 0.99,
               has_functions(below_repeat({at("maps", "in maps"), at("convert", "in convert"), "leaf"})));
  expect_share("RegExp", thread_named(recording, "matches"), 0.99,
               has_functions(below_repeat({"matches", "RegExp"})));

  // Each of these parts computes in two places.
  const auto expect_both = [&](const std::string& part, const auto& in_other_code, const auto& calls_back) {
    const Recording thread = thread_named(recording, part);
    expect_share(part, thread, 0.99, [&](const NamedSample& s) { return in_other_code(s) || calls_back(s); });
    EXPECT_GT(thread.total("samples", in_other_code), 0) << part;
    EXPECT_GT(thread.total("samples", calls_back), 0) << part;
  };
  const Words up = {at("up", "in up"), "leaf"};
  const Words native = below_repeat({at("native", "in native")});
  expect_both(
      "native",
      [&](const NamedSample& s) {
        return equals(functions(s), native) && has_in_order(s, {"native", "addon_down", "native_leaf"});
      },
      [&](const NamedSample& s) {
        return equals(functions(s), native + up) &&
               has_in_order(s, {"native", "addon_down", "napi_call_function", "up"});
      });
  const auto in_wasm = [&](const char* callee, const Words& then) {
    const Words wanted =
        below_repeat({at("wasm", "in wasm")}) + (has_names ? Words{"wasm_outer", callee} : Words()) + then;
    return [=](const NamedSample& s) {
      return equals(functions(s), wanted) &&
             (has_names || has_in_order(s, Words{"wasm", "[wasm]", "[wasm]"}));
    };
  };
  expect_both("wasm", in_wasm("wasm_leaf", {}), in_wasm("wasm-function[3]", up));
}

TEST_P(NodeJs, EachTierHasTheChainAndTheLine) {
  WICK_NEEDS_ROOT();
  // Node.js 18 has no flag for Maglev, and 20 and 22 are usually built without it.
  const std::string maglev = run({GetParam(), "-p", "process.config.variables.v8_enable_maglev + ''"}).out;
  const Words unoptimised = maglev == "1\n" ? Words{"--no-opt", "--no-maglev"} : Words{"--no-opt"};
  std::map<std::string, Words> tiers = {{"Ignition", unoptimised + Words{"--no-sparkplug"}},
                                        {"Sparkplug", unoptimised + Words{"--sparkplug"}}};
  if (maglev == "1\n") tiers["Maglev"] = {"--maglev", "--no-turbofan"};
  std::vector<Words> commands;
  commands.reserve(tiers.size());
  for (const auto& [tier, flags] : tiers) commands.push_back(work({"chain=" + tier, kPart}, flags));
  const Recording recording = record(together(commands), kDense);
  const std::string hot = at("leaf", "hot");
  for (const auto& [tier, flags] : tiers) {
    const Recording part = thread_named(recording, tier);
    expect_share(tier, part, 0.99, is_known_chain());
    expect_share(tier + "'s line", part, 0.95, [&](const NamedSample& s) { return s.has_frames({hot}); });
  }
}

TEST_P(NodeJs, AWorkerAndFinishedWaitsHaveTheirFramesInNamespaces) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Words arguments =
      Words{folder / "programs/node_work.mjs"} + both_wait("300") + Words{"worker", "chain", kPart};
  const Recording recording = record(in_namespaces(folder, GetParam(), arguments), kDense);
  expect_share("known chain in a worker", thread_named(recording, "chain"), 0.99, is_known_chain());
  EXPECT_GE(blocked_in(recording, "waits"), 0.85 * 0.3e9);
  EXPECT_GE(blocked_in(recording, "worker waits"), 0.85 * 0.3e9);
}

TEST_P(NodeJs, TheDefaultDaemonReadsProcessesThatAreOlderThanIt) {
  WICK_NEEDS_ROOT();
  const Process waiting(work(both_wait("1000000")));
  await_output(waiting, "waiting 1\nwaiting 1\n");
  await_state(waiting.pid(), 'S');
  const Process busy(work({"chain", "1000000"}));
  await_output(busy, "warm 1\n");
  const Daemon daemon(only({busy.pid(), waiting.pid()}));
  const Recording recording = expect_share_once_known(
      daemon, busy.pid(), "[js]", [](const Recording& all) { return thread_named(all, "chain"); },
      is_known_chain());
  EXPECT_GT(blocked_in(recording, "waits"), 0);
  EXPECT_GT(blocked_in(recording, "worker waits"), 0);
}

TEST_P(NodeJs, TheNamesOfAShortProcessOutliveIt) {
  WICK_NEEDS_ROOT();
  Held node(work({"chain", "150"}));
  const Daemon daemon(only(node) + kFast);
  ASSERT_EQ(node.run().status, 0);
  expect_share("known chain", thread_named(daemon.query(), "chain"), 0.95, is_known_chain(), 75);
}

TEST_P(NodeJs, APlantedRegressionIsTheFirstRowOfADiffAcrossARestart) {
  WICK_NEEDS_ROOT();
  expect_regression(work({"steady", "200", "grows", "150"}), work({"steady", "200", "grows", "450"}),
                    "grows");
}

TEST_P(NodeJs, NewCodeDeoptimisationAndMovingCollectionsGiveNoImpossibleChain) {
  WICK_NEEDS_ROOT();
  // With these flags the workload can make the collector move functions and their code while they are on the
  // stack.
  expect_only_possible_chains(work({}, {"--expose-gc", "--compact-on-every-full-gc"}), "[js]",
                              {{"churn", {"live", "cpuTime", "*"}},
                               {"live", {"loadGeneration", "exercise", "enterN"}},
                               {"exercise", {"enterN", "cpuTime"}},
                               {"enterN", {"middleN", "leftN"}},
                               {"middleN", {"changeN"}},
                               {"changeN", {"rightN"}},
                               {"leftN", {}},
                               {"rightN", {}}});
}

class PortableNodeJs : public NodeJs {};

TEST_P(PortableNodeJs, OptimisedCodeABuiltinsCallbackAndAWaitHaveTheirFrames) {
  WICK_NEEDS_ROOT();
  const std::string time = portable_ms(500);
  const Recording recording =
      record(work({"chain", time, "sorts", time, "waits", "300"}), {"-F", portable_rate()});
  expect_share("known chain", without_overhead(thread_named(recording, "chain")), 0.99, is_known_chain(),
               250);
  expect_share("sort", without_overhead(thread_named(recording, "sorts")), 0.99,
               has_functions(callers_of_compare()), 250);
  EXPECT_GT(blocked_in(recording, "waits"), 0);
}

INSTANTIATE_TEST_SUITE_P(Each, NodeJs, testing::ValuesIn(versions_of("node", "WICK_NODES")));
INSTANTIATE_TEST_SUITE_P(, PortableNodeJs, testing::ValuesIn(versions_of("node", "WICK_NODES")));

}  // namespace
}  // namespace wick::test
