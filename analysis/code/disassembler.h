// What Wick asks of LLVM: decoding, and running instructions through a CPU's scheduling model.
//
// LLVM takes longer to load than most commands take to run, so this is implemented in a module that is
// loaded on first use. The module links none of Wick's libraries.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/code/machine_instruction.h"
#include "base/result.h"

namespace wick {

struct SimulatedStep {
  bool is_modelled = false;  // Not so a call, a return, or an instruction that the CPU lacks.
  double stall_cycles = 0;   // In which this is the oldest unfinished instruction, so that none can retire.
  double port_cycles = 0;    // Its use of the busiest ports.
  uint32_t latency = 0;
  uint32_t micro_ops = 0;
};

// A step that waits for a register which another wrote: in the iteration before, unless `from` < `to`.
struct RegisterLink {
  uint32_t from = 0;
  uint32_t to = 0;
  uint32_t cycles = 0;
  std::string name;
};

// Cycles are for one iteration, once the pipeline is full.
struct Simulation {
  double cycles = 0;
  double dispatch_cycles = 0;  // The least in which the CPU takes in this many micro-operations.
  double port_cycles = 0;      // For which the busiest port is in use.
  std::vector<std::string> busiest_ports;
  std::vector<SimulatedStep> steps;
  std::vector<RegisterLink> links;  // In the order of `to`.
};

class Disassembler {
 public:
  virtual ~Disassembler() = default;

  // Takes at least one of the bytes.
  [[nodiscard]] virtual MachineInstruction decode(std::span<const uint8_t> bytes, uint64_t address) const = 0;

  // The CPUs that have a scheduling model, by LLVM's names.
  [[nodiscard]] virtual std::vector<std::string> models() const = 0;
  // LLVM's name of this machine's CPU, whichever its instruction set.
  [[nodiscard]] virtual std::string host_model() const = 0;
  // The same for an arm64 CPU that these lines of /proc/cpuinfo describe. "generic" if it is unknown.
  [[nodiscard]] virtual std::string arm64_model(const std::string& cpuinfo) const = 0;

  // False if `name` is none of models(). Must succeed before simulate().
  virtual bool use_model(const std::string& name) = 0;

  // As llvm-mca does: every load hits the first cache, every branch is predicted, and no load waits for a
  // store. Nothing if none of the instructions is modelled.
  [[nodiscard]] virtual std::optional<Simulation> simulate(std::span<const MachineInstruction* const> code,
                                                           uint32_t iterations) const = 0;
};

enum class AssemblySyntax : uint8_t { kAtt, kIntel };

// Loads the module from ../lib/wick/ beside the running program.
Result<std::unique_ptr<Disassembler>> load_disassembler(InstructionSet set, AssemblySyntax syntax);

// The module's one symbol.
extern "C" [[gnu::visibility("default")]] Disassembler* wick_new_disassembler(InstructionSet set,
                                                                              AssemblySyntax syntax);

}  // namespace wick
