#include "analysis/code/estimates.h"

#include <algorithm>
#include <array>

namespace wick {
namespace {

// Enough to fill the largest reorder buffer many times over. A loop without samples gets less.
constexpr size_t kInstructionsALoop = 8000;
constexpr size_t kInstructionsAColdLoop = 1000;
constexpr size_t kMinIterations = 8;
constexpr size_t kMaxIterations = 400;

// A limit is the bottleneck if it accounts for this share of the cycles.
constexpr double kExplains = 0.75;

// The cycle of links with the most latency for each iteration that it spans. With unlimited ports, that
// cycle's instructions are those whose start times grow fastest.
std::vector<const RegisterLink*> longest_chain(const Simulation& simulation) {
  constexpr int kRounds = 128;
  const size_t size = simulation.steps.size();
  std::vector<uint64_t> starts(size);
  std::vector<uint64_t> halfway;
  std::vector<const RegisterLink*> awaited(size);
  for (int round = 0; round < 2 * kRounds; ++round) {
    if (round == kRounds) halfway = starts;
    const std::vector<uint64_t> before = starts;
    for (const RegisterLink& link : simulation.links) {
      const uint64_t ready = (link.from < link.to ? starts : before)[link.from] + link.cycles;
      if (ready <= starts[link.to]) continue;
      starts[link.to] = ready;
      awaited[link.to] = &link;
    }
  }
  size_t step = 0;
  for (size_t i = 0; i < size; ++i) {
    if (starts[i] - halfway[i] > starts[step] - halfway[step]) step = i;
  }
  // As many steps back as there are instructions end on the cycle.
  for (size_t i = 0; i < size; ++i) {
    if (awaited[step] == nullptr) return {};
    step = awaited[step]->from;
  }
  std::vector<const RegisterLink*> chain = {awaited[step]};
  while (chain.back()->from != step) chain.push_back(awaited[chain.back()->from]);
  std::ranges::sort(chain, {}, &RegisterLink::from);
  return chain;
}

class LoopJudge {
 public:
  // `indexes` says which instruction each step is.
  LoopJudge(const FlowGraph& graph, const std::vector<uint32_t>& indexes, const Simulation& simulation)
      : graph_(graph), indexes_(indexes), simulation_(simulation), chain_use_(indexes.size()) {}

  LoopEstimate judge() && {
    estimate_ = {.cycles = simulation_.cycles,
                 .port_cycles = simulation_.port_cycles,
                 .dispatch_cycles = simulation_.dispatch_cycles,
                 .busiest_ports = simulation_.busiest_ports};
    add_chain();
    add_steps();
    estimate_.bottleneck = bottleneck();
    return std::move(estimate_);
  }

 private:
  void add_chain() {
    int iterations = 0;
    for (const RegisterLink* link : longest_chain(simulation_)) {
      estimate_.chain.push_back(indexes_[link->from]);
      estimate_.chain_cycles += link->cycles;
      chain_use_[link->from] = link->cycles;
      if (link->from < link->to) continue;
      ++iterations;
      estimate_.chain_register = link->name;
    }
    estimate_.chain_cycles /= std::max(iterations, 1);
  }

  void add_steps() {
    std::vector<uint32_t> users;
    for (uint32_t step = 0; step < indexes_.size(); ++step) {
      if (graph_.code[indexes_[step]].flow == ControlFlow::kCall) {
        ++estimate_.calls;
      } else if (!simulation_.steps[step].is_modelled) {
        ++estimate_.unmodelled;
      } else if (simulation_.steps[step].port_cycles > 0) {
        users.push_back(step);
      }
    }
    std::ranges::stable_sort(users, std::greater(),
                             [&](uint32_t step) { return simulation_.steps[step].port_cycles; });
    for (const uint32_t step : users) estimate_.port_users.push_back(indexes_[step]);
  }

  [[nodiscard]] Bottleneck bottleneck() const {
    // The model knows nothing of other cores, and takes these for far cheaper than they are.
    if (std::ranges::any_of(indexes_, [&](uint32_t i) { return graph_.traits[i].is_atomic; }))
      return Bottleneck::kLocked;
    const double most = std::max({estimate_.chain_cycles, estimate_.port_cycles, estimate_.dispatch_cycles});
    const Bottleneck limit = most == estimate_.port_cycles    ? Bottleneck::kPort
                             : most == estimate_.chain_cycles ? Bottleneck::kDependencyChain
                                                              : Bottleneck::kDispatch;
    double division_use = 0;
    double all_use = 0;
    for (size_t step = 0; step < indexes_.size(); ++step) {
      const double use = limit == Bottleneck::kPort       ? simulation_.steps[step].port_cycles
                         : limit == Bottleneck::kDispatch ? simulation_.steps[step].micro_ops
                                                          : chain_use_[step];
      all_use += use;
      if (graph_.traits[indexes_[step]].divides) division_use += use;
    }
    if (2 * division_use > all_use) return Bottleneck::kDivision;
    return most >= kExplains * estimate_.cycles ? limit : Bottleneck::kMixed;
  }

  const FlowGraph& graph_;
  const std::vector<uint32_t>& indexes_;
  const Simulation& simulation_;
  std::vector<double> chain_use_;
  LoopEstimate estimate_;
};

}  // namespace

std::string_view name_of(Bottleneck bottleneck) {
  constexpr std::array kNames = {"dependency_chain", "division", "port", "dispatch", "locked", "mixed"};
  return kNames.at(static_cast<size_t>(bottleneck));
}

CodeEstimates estimate_cycles(const Disassembler& model, const FlowGraph& graph, const LoopNest& nest,
                              std::span<const int64_t> weights) {
  CodeEstimates estimates{.steps = std::vector<SimulatedStep>(graph.code.size())};
  const auto simulate = [&](const std::vector<uint32_t>& indexes, size_t iterations) {
    std::vector<const MachineInstruction*> code(indexes.size());
    std::ranges::transform(indexes, code.begin(), [&](uint32_t i) { return &graph.code[i]; });
    std::optional<Simulation> simulation;
    if (code.size() <= kMaxSimulatedInstructions) simulation = model.simulate(code, iterations);
    for (size_t step = 0; simulation && step < code.size(); ++step)
      estimates.steps[indexes[step]] = simulation->steps[step];
    return simulation;
  };

  for (uint32_t id = 0; id < graph.blocks.size(); ++id) {
    if (!graph.blocks[id].is_padding) simulate(instructions_of(graph, {&id, 1}), 1);
  }
  for (uint32_t loop = 0; loop < nest.loops.size(); ++loop) {
    std::vector<uint32_t> path = hottest_path(graph, nest, loop, weights);
    const std::vector<uint32_t> indexes = instructions_of(graph, path);
    const bool is_sampled = std::ranges::any_of(path, [&](uint32_t id) { return weights[id] != 0; });
    const size_t iterations = (is_sampled ? kInstructionsALoop : kInstructionsAColdLoop) / indexes.size();
    std::optional<LoopEstimate>& estimate = estimates.loops.emplace_back();
    if (const auto simulation = simulate(indexes, std::clamp(iterations, kMinIterations, kMaxIterations))) {
      estimate = LoopJudge(graph, indexes, *simulation).judge();
      estimate->passes_inner_loop =
          std::ranges::any_of(path, [&](uint32_t id) { return nest.loop_of[id] != loop; });
      estimate->path = std::move(path);
    }
  }
  return estimates;
}

}  // namespace wick
