// A runtime that the product does not know gets its frames woven and named, by its own files alone.
#include <gmock/gmock.h>

#include <sstream>

#include "tests/runtimes/waiting_process.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

std::string built(const std::string& name) { return build_path("tests/runtimes/toy/" + name); }

TEST(Toy, AWaitingThreadHasItsFramesBetweenTheNativeOnes) {
  const WaitingProcess toy({built("toy"), "wait"});
  const NamedStack stack = toy.stacks().at(0);
  EXPECT_EQ(stack.end, WICK_END_ROOT);
  EXPECT_THAT(stack.all,
              HasSubstr(";main;toy_eval;start:1;sort:2;native_sort;toy_eval;compare:3;leaf:4;native_leaf;"));
}

TEST(Toy, FramesThatGoInACircleEndTheWalk) {
  const WaitingProcess toy({built("toy"), "circle"});
  const NamedStack stack = toy.stacks().at(0);
  EXPECT_EQ(stack.end, WICK_END_TOO_DEEP);
  EXPECT_THAT(stack.all, HasSubstr(";native_sort;toy_eval;compare:3;leaf:4;native_leaf;"));
}

constexpr std::string_view kChain = ";main;toy_eval;start;sort;native_sort;toy_eval;compare;leaf;native_leaf";

// Runs `wick record` with the toy's BPF code. Returns the weight of the stacks with `native_leaf`, and of
// those with the whole chain.
std::pair<double, double> record(std::vector<std::string> arguments, const std::string& metric) {
  const TempDir folder;
  const std::string wick = built("wick_with_toy");
  arguments.insert(arguments.begin(), {wick, "record", "-o", folder / "out"});
  const Outcome recorded = run(arguments);
  EXPECT_EQ(recorded.status, 0) << recorded.err;
  const Outcome folded =
      run({wick, "export", "--format", "folded", "--metric", metric, "-o", "-", folder / "out"});
  EXPECT_EQ(folded.status, 0) << folded.err;
  std::pair<double, double> weights;
  std::istringstream lines(folded.out);
  for (std::string line; std::getline(lines, line);) {
    const double weight = std::stod(line.substr(line.rfind(' ')));
    if (line.find(";native_leaf") != std::string::npos) weights.first += weight;
    if (line.find(kChain) != std::string::npos) weights.second += weight;
  }
  return weights;
}

TEST(Toy, EverySampleOfTheKernelSideHasItsFrames) {
  WICK_NEEDS_ROOT();
  const auto [in_leaf, with_chain] = record({"--", built("toy"), "spin"}, "cpu");
  EXPECT_GT(in_leaf, 0);
  EXPECT_EQ(with_chain, in_leaf);
}

TEST(Toy, AWaitThatBeganBeforeTheRecordingHasItsFrames) {
  WICK_NEEDS_ROOT();
  const WaitingProcess toy({built("toy"), "wait"});
  const auto [in_leaf, with_chain] = record({"-p", std::to_string(toy.pid()), "-d", "2s"}, "blocked");
  EXPECT_GT(in_leaf, 0);
  EXPECT_EQ(with_chain, in_leaf);
}

}  // namespace
}  // namespace wick::test
