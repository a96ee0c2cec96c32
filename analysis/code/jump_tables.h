// Finds where the indirect jumps of `switch` statements and computed gotos go.
//
// Compilers differ in the instructions that they use, but all compute base + (table[index] << shift). So the
// jump's register is traced back through sums and loads until it has that form.
#pragma once

#include <map>
#include <vector>

#include "analysis/code/flow_graph.h"

namespace wick {

// As FlowGraph::jump_tables. A jump that leads nowhere in the function, such as a tail call, is left out.
std::map<uint32_t, std::vector<uint32_t>> find_jump_tables(const FlowGraph& graph, const ReadNumber& read);

}  // namespace wick
