// LLVM's description of one instruction set, which decoding and simulation share.
#pragma once

#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/code/disassembler.h"

namespace wick {

struct LlvmTarget {
  const llvm::Target* target = nullptr;
  std::unique_ptr<const llvm::MCRegisterInfo> registers;
  std::unique_ptr<const llvm::MCInstrInfo> instructions;
  std::unique_ptr<const llvm::MCInstrAnalysis> analysis;
  std::unique_ptr<const llvm::MCSubtargetInfo> model;
  // By LLVM's number of a register. There are several for a list of registers, and none for rip.
  std::vector<std::vector<RegisterUse>> uses;
};

// As Disassembler::simulate(). A step without an instruction is not modelled.
std::optional<Simulation> run_model(const LlvmTarget& target,
                                    std::span<const std::optional<llvm::MCInst>> code, uint32_t iterations);

}  // namespace wick
