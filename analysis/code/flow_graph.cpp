#include "analysis/code/flow_graph.h"

#include <absl/container/flat_hash_set.h>

namespace wick {
namespace {

// A table may be found only through the cases of another.
constexpr int kMaxTableRounds = 6;

bool falls_through(const FlowGraph& graph, uint32_t i) {
  const MachineInstruction& instruction = graph.code[i];
  return instruction.flow != ControlFlow::kJump && instruction.flow != ControlFlow::kStop &&
         i + 1 < graph.code.size() && graph.code[i + 1].address == instruction.end();
}

std::vector<uint32_t> targets_of(const FlowGraph& graph, uint32_t i) {
  const MachineInstruction& instruction = graph.code[i];
  if (const auto table = graph.jump_tables.find(i); table != graph.jump_tables.end()) return table->second;
  if (instruction.target &&
      (instruction.flow == ControlFlow::kBranch || instruction.flow == ControlFlow::kJump)) {
    if (const std::optional<uint32_t> target = graph.index_at(*instruction.target)) return {*target};
  }
  return {};
}

void split_blocks(FlowGraph& graph) {
  const auto size = static_cast<uint32_t>(graph.code.size());
  std::vector<bool> is_target(size);
  for (uint32_t i = 0; i < size; ++i) {
    for (const uint32_t target : targets_of(graph, i)) is_target[target] = true;
  }
  graph.blocks.clear();
  graph.block_of.clear();
  for (uint32_t i = 0; i < size; ++i) {
    const bool is_padding = graph.traits[i].is_padding;
    if (i == 0 || is_target[i] || (graph.blocks.back().is_padding && !is_padding)) {
      graph.blocks.push_back({.first = i, .is_target = is_target[i]});
    } else if (!graph.blocks.back().is_padding &&
               (!falls_through(graph, i - 1) || graph.code[i - 1].flow == ControlFlow::kBranch)) {
      graph.blocks.push_back({.first = i, .is_padding = is_padding && !falls_through(graph, i - 1)});
    }
    graph.blocks.back().end = i + 1;
    graph.block_of.push_back(graph.blocks.size() - 1);
  }
}

void link_blocks(FlowGraph& graph) {
  for (uint32_t id = 0; id < graph.blocks.size(); ++id) {
    if (graph.blocks[id].is_padding) continue;
    const uint32_t last = graph.blocks[id].end - 1;
    std::vector<uint32_t> next = targets_of(graph, last);
    if (falls_through(graph, last) && next != std::vector{last + 1}) next.push_back(last + 1);
    for (const uint32_t instruction : next) {
      graph.blocks[id].successors.push_back(graph.block_of[instruction]);
      graph.blocks[graph.block_of[instruction]].predecessors.push_back(id);
    }
  }
  std::vector<bool> reached(graph.blocks.size());
  for (uint32_t start = 0; start < reached.size(); ++start) {
    if (reached[start]) continue;
    for (const uint32_t id : postorder(graph, {start}, [&](uint32_t block) { return !reached[block]; })) {
      reached[id] = true;
      graph.blocks[id].origin = start;
    }
  }
}

// What crosses the edges of blocks, for one register.
struct Crossings {
  absl::flat_hash_map<uint32_t, uint32_t> last_write;  // By block.
  std::vector<uint32_t> writing_blocks;                // In order, so that the result is always the same.
  // Instruction and read, before any write in its block.
  std::vector<std::pair<uint32_t, uint32_t>> first_reads;
};

// A block takes a bounded number of writers, so each edge is followed a bounded number of times.
void connect_across_blocks(FlowGraph& graph, const Crossings& crossings) {
  std::vector<std::vector<uint32_t>> reaching(graph.blocks.size());
  for (const uint32_t block : crossings.writing_blocks) {
    const uint32_t writer = crossings.last_write.at(block);
    for (std::vector<uint32_t> open = graph.blocks[block].successors; !open.empty();) {
      const uint32_t id = open.back();
      open.pop_back();
      std::vector<uint32_t>& known = reaching[id];
      if (known.size() == kMaxWriters || (!known.empty() && known.back() == writer)) continue;
      known.push_back(writer);
      if (!crossings.last_write.contains(id))
        open.insert(open.end(), graph.blocks[id].successors.begin(), graph.blocks[id].successors.end());
    }
  }
  for (const auto& [reader, read] : crossings.first_reads) {
    for (const uint32_t writer : reaching[graph.block_of[reader]])
      graph.writers[reader].push_back({writer, read});
  }
}

void find_writers(FlowGraph& graph) {
  graph.writers.assign(graph.code.size(), {});
  std::map<RegisterId, Crossings> registers;
  for (uint32_t i = 0; i < graph.code.size(); ++i) {
    const MachineInstruction& instruction = graph.code[i];
    const uint32_t block = graph.block_of[i];
    for (uint32_t read = 0; read < instruction.reads.size(); ++read) {
      Crossings& crossings = registers[instruction.reads[read].id];
      if (const auto written = crossings.last_write.find(block); written != crossings.last_write.end()) {
        graph.writers[i].push_back({written->second, read});
      } else {
        crossings.first_reads.emplace_back(i, read);
      }
    }
    for (const RegisterUse& write : instruction.writes) {
      Crossings& crossings = registers[write.id];
      if (crossings.last_write.insert_or_assign(block, i).second) crossings.writing_blocks.push_back(block);
    }
  }
  for (const auto& [id, crossings] : registers) connect_across_blocks(graph, crossings);
}

}  // namespace

std::optional<uint32_t> FlowGraph::index_at(uint64_t address) const {
  const auto found = starts.find(address);
  return found != starts.end() ? std::optional(found->second) : std::nullopt;
}

FlowGraph make_flow_graph(InstructionSet set, std::vector<MachineInstruction> code, const ReadNumber& read) {
  FlowGraph graph{.set = set, .code = std::move(code)};
  for (uint32_t i = 0; i < graph.code.size(); ++i) {
    graph.starts.emplace(graph.code[i].address, i);
    graph.traits.push_back(traits_of(set, graph.code[i]));
  }
  for (int round = 1;; ++round) {
    split_blocks(graph);
    link_blocks(graph);
    find_writers(graph);
    const size_t known = graph.jump_tables.size();
    if (round < kMaxTableRounds) graph.jump_tables.merge(find_jump_tables(graph, read));
    if (graph.jump_tables.size() == known) return graph;
  }
}

std::vector<uint32_t> instructions_of(const FlowGraph& graph, std::span<const uint32_t> blocks) {
  std::vector<uint32_t> indexes;
  for (const uint32_t id : blocks) {
    for (uint32_t i = graph.blocks[id].first; i < graph.blocks[id].end; ++i) indexes.push_back(i);
  }
  return indexes;
}

std::vector<uint32_t> postorder(const FlowGraph& graph, const std::vector<uint32_t>& starts,
                                const std::function<bool(uint32_t block)>& may_enter) {
  std::vector<uint32_t> order;
  absl::flat_hash_set<uint32_t> seen;
  std::vector<std::pair<uint32_t, size_t>> path;  // Each block with the successor that is next.
  for (const uint32_t start : starts) {
    if (seen.insert(start).second) path.emplace_back(start, 0);
    while (!path.empty()) {
      const auto [block, next] = path.back();
      const std::vector<uint32_t>& successors = graph.blocks[block].successors;
      if (next == successors.size()) {
        order.push_back(block);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      if (may_enter(successors[next]) && seen.insert(successors[next]).second)
        path.emplace_back(successors[next], 0);
    }
  }
  return order;
}

}  // namespace wick
