#include "analysis/code/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace wick {
namespace {

// Outside loops, the share that an instruction needs. Its callers then hold the loop.
constexpr double kHotInstructionShare = 0.2;
// A chain is worth breaking if the loop would be this much faster without it.
constexpr double kWorthwhile = 1.25;
constexpr size_t kMostNamed = 4;

class Adviser {
 public:
  Adviser(const FlowGraph& graph, const CodeEstimates& estimates, std::span<const int64_t> self)
      : graph_(graph), estimates_(estimates), self_(self) {}

  // `own` are the instructions that lie in this loop and in none inside it.
  void judge_loop(uint32_t loop, const std::vector<uint32_t>& own) {
    loop_ = loop;
    const std::optional<LoopEstimate>& estimate = estimates_.loops[loop];
    std::vector<uint32_t> suspects = own;
    std::erase_if(suspects, [&](uint32_t i) {
      return weight_with_skid(i) == 0 &&
             (!estimate || std::ranges::count(estimate->path, graph_.block_of[i]) == 0);
    });
    const bool has_costly = judge_instructions(suspects);
    // Elsewhere the estimate leaves out too much to say what limits the loop.
    if (!estimate || estimate->passes_inner_loop || estimate->calls != 0) return;
    if (estimate->bottleneck == Bottleneck::kDependencyChain) add_chain(*estimate);
    if (estimate->bottleneck == Bottleneck::kPort) add_port(*estimate);
    if (!has_costly) add_scalar(*estimate, own);
  }

  void judge_straight_code(std::vector<uint32_t> instructions, double total) {
    loop_.reset();
    std::erase_if(instructions,
                  [&](uint32_t i) { return weight_with_skid(i) < kHotInstructionShare * total; });
    judge_instructions(instructions);
  }

  std::vector<Advice> advice() && { return std::move(advice_); }

 private:
  // A sample lands on the instruction after the one that took the time.
  [[nodiscard]] double weight_with_skid(uint32_t i) const {
    return static_cast<double>(self_[i]) + (i + 1 < self_.size() ? static_cast<double>(self_[i + 1]) : 0);
  }

  [[nodiscard]] std::string name(uint32_t i) const {
    const std::string& text = graph_.code[i].text;
    const size_t end = text.find(' ', text.starts_with("lock ") ? sizeof("lock") : 0);
    return fmt::format("`{}` at {:#x}", text.substr(0, end), graph_.code[i].address);
  }

  [[nodiscard]] std::string names(const std::vector<uint32_t>& instructions) const {
    std::string text;
    for (size_t i = 0; i < std::min(instructions.size(), kMostNamed); ++i)
      text += (i == 0 ? "" : ", ") + name(instructions[i]);
    return instructions.size() > kMostNamed
               ? fmt::format("{} and {} more", text, instructions.size() - kMostNamed)
               : text;
  }

  [[nodiscard]] std::optional<uint32_t> hottest(const std::vector<uint32_t>& instructions,
                                                bool OpcodeTraits::* trait) const {
    std::optional<uint32_t> found;
    for (const uint32_t i : instructions) {
      if (graph_.traits[i].*trait && (!found || weight_with_skid(i) > weight_with_skid(*found))) found = i;
    }
    return found;
  }

  void add(AdviceKind kind, uint32_t instruction, std::string text) {
    advice_.push_back({kind, instruction, loop_, std::move(text)});
  }

  // True if any is costly in itself.
  bool judge_instructions(const std::vector<uint32_t>& instructions) {
    const std::optional<uint32_t> atomic = hottest(instructions, &OpcodeTraits::is_atomic);
    if (atomic) {
      add(AdviceKind::kLocked, *atomic,
          fmt::format(
              "The locked instruction {} waits for earlier stores, and far longer when another core has the "
              "cache line; the estimate counts neither. Add up in a local or per-thread variable and "
              "publish it once, and keep shared variables on cache lines of their own.",
              name(*atomic)));
    }
    const std::optional<uint32_t> division = hottest(instructions, &OpcodeTraits::divides);
    if (division) add_division(*division);
    return atomic || division;
  }

  void add_division(uint32_t i) {
    const SimulatedStep& step = estimates_.steps[i];
    const bool is_float = graph_.traits[i].is_scalar_float || graph_.traits[i].is_vector;
    add(AdviceKind::kDivision, i,
        fmt::format(
            "The division {} {}. {}", name(i),
            step.is_modelled ? fmt::format("takes an estimated {} cycles", step.latency) : "is slow",
            is_float ? "If the divisor rarely changes, multiply by its reciprocal, which rounds differently."
                     : "Make the divisor a constant or a power of two, compute its reciprocal once if it "
                       "rarely changes, or divide narrower numbers."));
  }

  [[nodiscard]] bool chases_pointers(const LoopEstimate& estimate) const {
    return std::ranges::any_of(estimate.chain, [&](uint32_t i) {
      const std::optional<Formula> formula = formula_of(graph_.set, graph_.code[i]);
      const bool only_loads =
          graph_.set == InstructionSet::kArm64 || (formula && formula->kind == Formula::Kind::kLoad);
      return graph_.code[i].loads && only_loads && estimate.chain_cycles >= estimates_.steps[i].latency;
    });
  }

  void add_chain(const LoopEstimate& estimate) {
    const double without = std::max({estimate.port_cycles, estimate.dispatch_cycles, 1.0});
    if (estimate.chain_cycles < kWorthwhile * without) return;
    const char* remedy = "Split the work into several independent chains, and combine them after the loop.";
    if (chases_pointers(estimate)) {
      remedy =
          "Each address comes from the load before it, so cache misses add up too. Walk several chains at "
          "once, or keep the data in an array.";
    } else if (hottest(estimate.chain, &OpcodeTraits::adds_floats)) {
      remedy =
          "The compiler may not reorder floating-point arithmetic. Use several accumulators, or allow it "
          "with `#pragma omp simd reduction` or -ffast-math.";
    }
    add(AdviceKind::kDependencyChain,
        std::ranges::max(estimate.chain, {}, [&](uint32_t i) { return estimates_.steps[i].latency; }),
        fmt::format(
            "Each iteration waits for {} from the one before, in a dependency chain of an estimated {:.1f} "
            "cycles ({}). Without it {:.1f} would do. {}",
            estimate.chain_register, estimate.chain_cycles, names(estimate.chain), without, remedy));
  }

  void add_port(const LoopEstimate& estimate) {
    if (estimate.port_users.empty()) return;
    add(AdviceKind::kPort, estimate.port_users.front(),
        fmt::format(
            "{} {} {} saturated: busy for an estimated {:.1f} of the {:.1f} cycles of an iteration, with {}. "
            "Reordering will not help; use fewer such instructions, or wider ones.",
            estimate.busiest_ports.size() == 1 ? "The port" : "The ports",
            fmt::join(estimate.busiest_ports, ", "), estimate.busiest_ports.size() == 1 ? "is" : "are",
            std::min(estimate.port_cycles, estimate.cycles), estimate.cycles, names(estimate.port_users)));
  }

  // Only a loop over memory can take several elements at once.
  void add_scalar(const LoopEstimate& estimate, const std::vector<uint32_t>& own) {
    const auto access =
        std::ranges::find_if(own, [&](uint32_t i) { return graph_.code[i].loads || graph_.code[i].stores; });
    if (access == own.end() || chases_pointers(estimate) || hottest(own, &OpcodeTraits::is_vector)) return;
    const std::optional<uint32_t> arithmetic = hottest(own, &OpcodeTraits::is_scalar_float);
    const bool is_one_block = graph_.block_of[own.front()] == graph_.block_of[own.back()];
    if (!arithmetic && !is_one_block) return;
    const uint32_t example = arithmetic.value_or(*access);
    add(AdviceKind::kScalar, example,
        fmt::format(
            "The loop is scalar code: it takes one element at a time ({}). If its iterations are "
            "independent, let the compiler vectorise it, with -O3, a -march for this CPU and `restrict` "
            "pointers. -fopt-info-vec-missed (gcc) or -Rpass-analysis=loop-vectorize (clang) says what "
            "stops it.",
            name(example)));
  }

  const FlowGraph& graph_;
  const CodeEstimates& estimates_;
  std::span<const int64_t> self_;
  std::optional<uint32_t> loop_;
  std::vector<Advice> advice_;
};

}  // namespace

std::string_view name_of(AdviceKind kind) {
  constexpr std::array kNames = {"dependency_chain", "division", "scalar", "port", "locked"};
  return kNames.at(static_cast<size_t>(kind));
}

std::vector<Advice> give_advice(const FlowGraph& graph, const LoopNest& nest, const CodeEstimates& estimates,
                                std::span<const int64_t> self) {
  struct Region {
    std::optional<uint32_t> loop;
    std::vector<uint32_t> instructions;
    double weight = 0;
  };
  std::vector<Region> regions(nest.loops.size() + 1);  // The last is what lies in no loop.
  double total = 0;
  for (uint32_t i = 0; i < self.size(); ++i) {
    const std::optional<uint32_t> loop = nest.loop_of[graph.block_of[i]];
    Region& region = regions[loop.value_or(nest.loops.size())];
    region.loop = loop;
    region.instructions.push_back(i);
    region.weight += static_cast<double>(self[i]);
    total += static_cast<double>(self[i]);
  }
  std::ranges::stable_sort(regions, std::greater(), &Region::weight);

  Adviser adviser(graph, estimates, self);
  for (const Region& region : regions) {
    if (region.weight <= 0 || region.weight < kHotLoopShare * total) break;
    if (region.loop) {
      adviser.judge_loop(*region.loop, region.instructions);
    } else {
      adviser.judge_straight_code(region.instructions, total);
    }
  }
  return std::move(adviser).advice();
}

}  // namespace wick
