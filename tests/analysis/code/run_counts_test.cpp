#include "analysis/code/run_counts.h"

#include <gmock/gmock.h>

namespace wick::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

struct MadeUpBlock {
  uint32_t instructions = 0;
  double samples = 0;
  std::vector<uint32_t> successors;
};

std::vector<double> runs_of(const std::vector<MadeUpBlock>& blocks) {
  FlowGraph graph;
  graph.blocks.resize(blocks.size());
  std::vector<double> samples;
  for (uint32_t id = 0; id < blocks.size(); ++id) {
    BasicBlock& block = graph.blocks[id];
    block.first = samples.size();
    block.end = block.first + blocks[id].instructions;
    block.successors = blocks[id].successors;
    for (const uint32_t next : block.successors) graph.blocks[next].predecessors.push_back(id);
    graph.block_of.resize(block.end, id);
    samples.resize(block.end);
    samples.back() = blocks[id].samples;
  }
  graph.code.resize(samples.size());
  return estimate_runs(graph, samples);
}

TEST(RunCounts, ALongBranchIsNotTakenForAFrequentOne) {
  EXPECT_THAT(runs_of({{4, 400, {1, 2}}, {30, 300, {3}}, {2, 180, {3}}, {1, 100, {}}}),
              ElementsAre(DoubleNear(100, 1), DoubleNear(10, 1), DoubleNear(90, 1), DoubleNear(100, 1)));
}

TEST(RunCounts, ABlockThatALoopMustPassIsHotWithoutSamples) {
  const std::vector<double> runs =
      runs_of({{5, 0, {1}}, {8, 1300, {2, 3}}, {3, 0, {3}}, {5, 0, {1, 4}}, {4, 0, {}}});
  EXPECT_THAT(runs, ElementsAre(DoubleNear(0, 1), DoubleNear(100, 10), DoubleNear(0, 1), DoubleNear(100, 10),
                                DoubleNear(0, 1)));
}

TEST(RunCounts, AFunctionWithoutSamplesHasNoRuns) {
  EXPECT_THAT(runs_of({{2, 0, {1}}, {2, 0, {}}}), ElementsAre(0, 0));
}

}  // namespace
}  // namespace wick::test
