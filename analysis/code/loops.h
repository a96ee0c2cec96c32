// The loops of a flow graph, and the way through each that the samples favour.
//
// A loop is a strongly connected set of blocks. Those inside it are the sets that stay connected without the
// edges to its entries. Unlike a search by dominators, that also finds loops with several entries.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/code/flow_graph.h"

namespace wick {

// Loops that are nested more deeply count as part of the one at this depth.
inline constexpr uint32_t kMaxLoopDepth = 32;

struct CodeLoop {
  uint32_t header = 0;  // The block where it is entered; of several, the first.
  uint32_t depth = 1;
  std::optional<uint32_t> parent;
  std::vector<uint32_t> blocks;  // Sorted, with those of the loops inside it.
};

struct LoopNest {
  std::vector<CodeLoop> loops;                   // Each is followed by those inside it.
  std::vector<std::optional<uint32_t>> loop_of;  // The innermost, by block.
};

LoopNest find_loops(const FlowGraph& graph);

// The blocks of one iteration, from the header on, with one pass through any inner loop. `weights` is by
// block.
std::vector<uint32_t> hottest_path(const FlowGraph& graph, const LoopNest& nest, uint32_t loop,
                                   std::span<const int64_t> weights);

}  // namespace wick
