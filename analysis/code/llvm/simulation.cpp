// Runs instructions through LLVM's machine code analyser, set up as llvm-mca is by default.
#include <llvm/MCA/Context.h>
#include <llvm/MCA/HWEventListener.h>
#include <llvm/MCA/InstrBuilder.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analysis/code/llvm/target.h"

namespace wick {
namespace {

namespace mca = llvm::mca;

// A port counts among the busiest from this share of the very busiest's load.
constexpr double kNearlyAsBusy = 0.9;

// The instructions that the model knows.
struct Lowered {
  std::vector<std::unique_ptr<mca::Instruction>> instructions;
  std::vector<uint32_t> steps;  // Which each of them is.
};

class Observer : public mca::HWEventListener {
 public:
  Observer(size_t size, uint32_t iterations)
      : finished(size * iterations), is_eliminated(size), size_(size) {}

  void onCycleEnd() override { ++now_; }

  using HWEventListener::onEvent;
  void onEvent(const mca::HWInstructionEvent& event) override {
    const unsigned index = event.IR.getSourceIndex();
    if (event.Type == mca::HWInstructionEvent::Executed) {
      finished[index] = now_;
      is_eliminated[index % size_] = event.IR.getInstruction()->isEliminated();
    } else if (event.Type == mca::HWInstructionEvent::Issued) {
      first_issue = std::min(first_issue, now_);
      for (const auto& [unit, cycles] :
           static_cast<const mca::HWInstructionIssuedEvent&>(event).UsedResources) {
        std::vector<double>& use = port_use[unit.first];
        use.resize(size_);
        use[index % size_] += cycles;
      }
    }
  }

  uint32_t first_issue = UINT32_MAX;
  std::vector<uint32_t> finished;                    // The cycle, for each instruction of each iteration.
  std::vector<bool> is_eliminated;                   // A move that renaming does.
  std::map<uint64_t, std::vector<double>> port_use;  // By port and instruction, over all iterations.

 private:
  size_t size_;
  uint32_t now_ = 0;
};

Lowered lower(const LlvmTarget& target, mca::InstrBuilder& builder,
              std::span<const std::optional<llvm::MCInst>> code) {
  const std::unique_ptr<mca::InstrPostProcess> fences(
      target.target->createInstrPostProcess(*target.model, *target.instructions));
  Lowered lowered;
  for (uint32_t step = 0; step < code.size(); ++step) {
    if (!code[step]) continue;
    // The model would guess at these, and say so on standard error.
    const llvm::MCInstrDesc& kind = target.instructions->get(code[step]->getOpcode());
    if (kind.isCall() || kind.isReturn()) continue;
    llvm::Expected<std::unique_ptr<mca::Instruction>> instruction =
        builder.createInstruction(*code[step], {});
    if (!instruction) {
      llvm::consumeError(instruction.takeError());
      continue;
    }
    if (fences) fences->postProcessInstruction(*instruction, *code[step]);
    lowered.instructions.push_back(std::move(*instruction));
    lowered.steps.push_back(step);
  }
  return lowered;
}

// Instructions retire in order, so each waits for all before it. The first quarter of the iterations fills
// the pipeline, and does not count.
void add_cycles(const Lowered& lowered, const Observer& seen, uint32_t iterations, Simulation& simulation) {
  const size_t size = lowered.steps.size();
  const uint32_t skipped = iterations / 4;
  const double counted = iterations - skipped;
  uint32_t retired = seen.first_issue;
  for (size_t i = 0; i < seen.finished.size(); ++i) {
    if (seen.finished[i] <= retired) continue;
    if (const uint32_t cycles = seen.finished[i] - retired; i >= skipped * size) {
      simulation.cycles += cycles / counted;
      simulation.steps[lowered.steps[i % size]].stall_cycles += (cycles - 1) / counted;
    }
    retired = seen.finished[i];
  }
}

void add_ports(const llvm::MCSchedModel& model, const Lowered& lowered, const Observer& seen,
               uint32_t iterations, Simulation& simulation) {
  std::map<uint64_t, double> loads;
  for (const auto& [port, use] : seen.port_use) {
    loads[port] = std::reduce(use.begin(), use.end()) / iterations / model.getProcResource(port)->NumUnits;
    simulation.port_cycles = std::max(simulation.port_cycles, loads[port]);
  }
  for (const auto& [port, use] : seen.port_use) {
    if (loads[port] < kNearlyAsBusy * simulation.port_cycles) continue;
    simulation.busiest_ports.emplace_back(model.getProcResource(port)->Name);
    for (size_t i = 0; i < use.size(); ++i)
      simulation.steps[lowered.steps[i]].port_cycles += use[i] / iterations;
  }
}

std::vector<RegisterLink> find_links(const LlvmTarget& target, const Lowered& lowered, const Observer& seen) {
  std::map<RegisterId, std::pair<size_t, const mca::WriteState*>> writers;
  const auto note_writes = [&](size_t i) {
    for (const mca::WriteState& write : lowered.instructions[i]->getDefs()) {
      for (const RegisterUse& use : target.uses[write.getRegisterID()]) writers[use.id] = {i, &write};
    }
  };
  for (size_t i = 0; i < lowered.steps.size(); ++i) note_writes(i);  // The iteration before.

  std::vector<RegisterLink> links;
  for (size_t i = 0; i < lowered.steps.size(); note_writes(i++)) {
    for (const mca::ReadState& read : lowered.instructions[i]->getUses()) {
      for (const RegisterUse& use : target.uses[read.getRegisterID()]) {
        if (read.isIndependentFromDef() || !writers.contains(use.id)) continue;
        const auto [from, write] = writers[use.id];
        // An instruction that also loads needs its register operand only when the load is done.
        const int needed_after = target.model->getReadAdvanceCycles(
            target.model->getSchedModel().getSchedClassDesc(read.getSchedClass()),
            read.getDescriptor().UseIndex, write->getWriteResourceID());
        const int cycles =
            seen.is_eliminated[from] ? 0 : static_cast<int>(write->getLatency()) - needed_after;
        links.push_back(
            {lowered.steps[from], lowered.steps[i], static_cast<uint32_t>(std::max(cycles, 0)), use.name});
      }
    }
  }
  return links;
}

}  // namespace

std::optional<Simulation> run_model(const LlvmTarget& target,
                                    std::span<const std::optional<llvm::MCInst>> code, uint32_t iterations) {
  const mca::InstrumentManager instruments(*target.model, *target.instructions);
  mca::InstrBuilder builder(*target.model, *target.instructions, *target.registers, target.analysis.get(),
                            instruments, /*CallLatency=*/0);
  const Lowered lowered = lower(target, builder, code);
  if (lowered.steps.empty()) return std::nullopt;

  mca::CircularSourceMgr source(lowered.instructions, iterations);
  mca::CustomBehaviour behaviour(*target.model, source, *target.instructions);
  mca::Context context(*target.registers, *target.model);
  const mca::PipelineOptions as_in_the_model(0, 0, 0, 0, 0, 0, /*NoAlias=*/true);
  const std::unique_ptr<mca::Pipeline> pipeline =
      context.createDefaultPipeline(as_in_the_model, source, behaviour);
  Observer seen(lowered.steps.size(), iterations);
  pipeline->addEventListener(&seen);
  if (llvm::errorToBool(pipeline->run().takeError())) return std::nullopt;

  const llvm::MCSchedModel& model = target.model->getSchedModel();
  Simulation simulation{.steps = std::vector<SimulatedStep>(code.size()),
                        .links = find_links(target, lowered, seen)};
  for (size_t i = 0; i < lowered.steps.size(); ++i) {
    const mca::Instruction& instruction = *lowered.instructions[i];
    simulation.steps[lowered.steps[i]] = {
        .is_modelled = true, .latency = instruction.getLatency(), .micro_ops = instruction.getNumMicroOps()};
    simulation.dispatch_cycles += static_cast<double>(instruction.getNumMicroOps()) / model.IssueWidth;
  }
  add_cycles(lowered, seen, iterations, simulation);
  add_ports(model, lowered, seen, iterations, simulation);
  return simulation;
}

}  // namespace wick
