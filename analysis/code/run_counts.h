// How often each basic block of a function ran, estimated from where a timer found it.
//
// A block of 20 instructions gets ten times the samples of one of 2 that runs as often, so a first guess is
// its samples for each instruction. But a block that runs while the CPU waits for a division before it gets
// no samples at all, however hot it is. So the guesses are fitted to the rule that a block is left as often
// as it is entered.
#pragma once

#include <span>
#include <vector>

#include "analysis/code/flow_graph.h"

namespace wick {

// `samples` has a number for each instruction, and the result one for each block.
std::vector<double> estimate_runs(const FlowGraph& graph, std::span<const double> samples);

}  // namespace wick
