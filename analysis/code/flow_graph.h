// A function's basic blocks, and which instructions wrote the registers that each one reads.
//
// Instructions and blocks are known by their indexes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/code/opcodes.h"

namespace wick {

struct BasicBlock {
  uint32_t first = 0;
  uint32_t end = 0;
  std::vector<uint32_t> successors;
  std::vector<uint32_t> predecessors;
  // 0 if the function's entry leads here. Code that only an exception or an unknown jump reaches has higher
  // numbers, one for each place where it starts.
  uint32_t origin = 0;
  bool is_target = false;   // Of a branch or a jump.
  bool is_padding = false;  // Never run.
};

struct RegisterWriter {
  uint32_t instruction = 0;
  uint32_t read = 0;  // Which of the reader's registers.
};

// For one register at one instruction. Where more paths meet, the rest are not listed.
inline constexpr size_t kMaxWriters = 8;

struct FlowGraph {
  InstructionSet set{};
  std::vector<MachineInstruction> code;  // The entry first.
  std::vector<OpcodeTraits> traits;
  std::vector<uint32_t> block_of;
  std::vector<std::vector<RegisterWriter>> writers;
  std::vector<BasicBlock> blocks;
  std::map<uint32_t, std::vector<uint32_t>> jump_tables;  // Where an indirect jump may go, each place once.
  absl::flat_hash_map<uint64_t, uint32_t> starts;         // By address.

  // Of the instruction that starts there.
  [[nodiscard]] std::optional<uint32_t> index_at(uint64_t address) const;
};

// A little-endian number of `width` bytes from the program's data.
using ReadNumber = std::function<std::optional<uint64_t>(uint64_t address, uint32_t width)>;

// `code` must not be empty. A call that never returns must come with the flow `stop`.
FlowGraph make_flow_graph(InstructionSet set, std::vector<MachineInstruction> code, const ReadNumber& read);

// As FlowGraph::jump_tables. A jump that leads nowhere in the function, such as a tail call, is left out.
std::map<uint32_t, std::vector<uint32_t>> find_jump_tables(const FlowGraph& graph, const ReadNumber& read);

// Those of the blocks, in the order given.
std::vector<uint32_t> instructions_of(const FlowGraph& graph, std::span<const uint32_t> blocks);

// The blocks that `starts` lead to through those that `may_enter` allows, each after all that it leads to,
// cycles aside.
std::vector<uint32_t> postorder(const FlowGraph& graph, const std::vector<uint32_t>& starts,
                                const std::function<bool(uint32_t block)>& may_enter);

}  // namespace wick
