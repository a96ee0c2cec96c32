#include "analysis/code/run_counts.h"

#include <numeric>

namespace wick {
namespace {

constexpr int kRounds = 500;
// What each of a block's instructions counts for, where its way in and its way out count 1 each. Less agrees
// slightly better with exact counts, but needs more rounds.
constexpr double kTrustInSamples = 0.03;

struct Edge {
  std::optional<uint32_t> from;  // Nothing for a caller, an exception or an unknown jump.
  std::optional<uint32_t> to;
  double runs = 0;
};

std::vector<Edge> edges_of(const FlowGraph& graph) {
  std::vector<Edge> edges;
  for (uint32_t id = 0; id < graph.blocks.size(); ++id) {
    const BasicBlock& block = graph.blocks[id];
    if (block.origin == id || block.predecessors.empty()) edges.push_back({.to = id});
    for (const uint32_t next : block.successors) edges.push_back({id, next});
    const MachineInstruction& last = graph.code[block.end - 1];
    const bool may_leave = last.flow == ControlFlow::kBranch && !graph.index_at(last.target.value_or(0));
    if (block.successors.empty() || may_leave) edges.push_back({.from = id});
  }
  return edges;
}

}  // namespace

// In each round a block takes the mean of its guess, its way in and its way out, and each edge is scaled
// towards the blocks at its ends. A path without samples thus fades, unless there is no other.
std::vector<double> estimate_runs(const FlowGraph& graph, std::span<const double> samples) {
  const size_t size = graph.blocks.size();
  std::vector<double> own(size);
  for (size_t i = 0; i < samples.size(); ++i) own[graph.block_of[i]] += samples[i];
  const double mean = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(samples.size());
  std::vector<double> runs(size);
  if (mean == 0) return runs;

  std::vector<Edge> edges = edges_of(graph);
  for (Edge& edge : edges) edge.runs = mean;
  std::vector<double> in;
  std::vector<double> out;
  for (int round = 0; round < kRounds; ++round) {
    in.assign(size, 0);
    out.assign(size, 0);
    for (const Edge& edge : edges) {
      if (edge.from) out[*edge.from] += edge.runs;
      if (edge.to) in[*edge.to] += edge.runs;
    }
    for (size_t id = 0; id < size; ++id) {
      const double instructions = graph.blocks[id].end - graph.blocks[id].first;
      runs[id] = (in[id] + out[id] + kTrustInSamples * own[id]) / (2 + kTrustInSamples * instructions);
    }
    for (Edge& edge : edges) {
      const double by_source = edge.from ? runs[*edge.from] / out[*edge.from] : 1;
      const double by_target = edge.to ? runs[*edge.to] / in[*edge.to] : 1;
      // Never 0, which it could not leave, and by which the next round would divide.
      edge.runs = std::max(edge.runs * (by_source + by_target) / 2, mean * 1e-9);
    }
  }
  return runs;
}

}  // namespace wick
