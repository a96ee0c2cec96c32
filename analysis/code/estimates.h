// What a CPU's scheduling model makes of a function: stalls, cycles an iteration, and what limits a loop.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/code/disassembler.h"
#include "analysis/code/loops.h"

namespace wick {

enum class Bottleneck : uint8_t { kDependencyChain, kDivision, kPort, kDispatch, kLocked, kMixed };

// As in JSON.
std::string_view name_of(Bottleneck bottleneck);

struct LoopEstimate {
  double cycles = 0;
  Bottleneck bottleneck = Bottleneck::kMixed;
  // Three limits, each of which alone would make an iteration take this long.
  double chain_cycles = 0;
  double port_cycles = 0;
  double dispatch_cycles = 0;

  std::vector<uint32_t> path;  // The blocks that were simulated.
  bool passes_inner_loop = false;
  std::vector<uint32_t> chain;  // The instructions of the longest chain from one iteration into the next.
  std::string chain_register;   // In which it crosses over.
  std::vector<std::string> busiest_ports;
  std::vector<uint32_t> port_users;  // The instructions that use those, the heaviest first.
  size_t calls = 0;                  // On the path. What they cost is not counted.
  size_t unmodelled = 0;             // Other instructions that are not.
};

// No longer block or path is simulated.
inline constexpr size_t kMaxSimulatedInstructions = 5000;

struct CodeEstimates {
  // By instruction: on a loop's path as part of the innermost such loop, and elsewhere of its block run once.
  std::vector<SimulatedStep> steps;
  std::vector<std::optional<LoopEstimate>> loops;
};

// `weights` is by block.
CodeEstimates estimate_cycles(const Disassembler& model, const FlowGraph& graph, const LoopNest& nest,
                              std::span<const int64_t> weights);

}  // namespace wick
