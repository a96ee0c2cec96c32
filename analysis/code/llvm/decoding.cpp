// The Disassembler, on LLVM's MC layer.
#include <llvm/ADT/APInt.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "analysis/code/llvm/target.h"

extern "C" void LLVMInitializeX86TargetMCA();

namespace wick {
namespace {

constexpr size_t kLongestInstruction = 15;

std::string with_single_spaces(const std::string& text) {
  std::istringstream words(text);
  std::string joined;
  for (std::string word; words >> word;) joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

class LlvmDisassembler : public Disassembler {
 public:
  LlvmDisassembler(InstructionSet set, AssemblySyntax syntax)
      : is_x86_(set == InstructionSet::kX8664), triple_(is_x86_ ? "x86_64-linux-gnu" : "aarch64-linux-gnu") {
    std::string error;
    const llvm::Target* const target = llvm_.target = llvm::TargetRegistry::lookupTarget(triple_, error);
    llvm_.registers.reset(target->createMCRegInfo(triple_));
    llvm_.instructions.reset(target->createMCInstrInfo());
    llvm_.analysis.reset(target->createMCInstrAnalysis(llvm_.instructions.get()));
    assembly_.reset(target->createMCAsmInfo(*llvm_.registers, triple_, {}));
    // Code for any CPU is decoded, whichever model then runs it.
    any_cpu_.reset(target->createMCSubtargetInfo(triple_, "", is_x86_ ? "" : "+all"));
    context_.emplace(llvm::Triple(triple_), assembly_.get(), llvm_.registers.get(), any_cpu_.get());
    decoder_.reset(target->createMCDisassembler(*any_cpu_, *context_));
    printer_.reset(target->createMCInstPrinter(llvm::Triple(triple_),
                                               is_x86_ && syntax == AssemblySyntax::kIntel, *assembly_,
                                               *llvm_.instructions, *llvm_.registers));
    printer_->setPrintBranchImmAsAddress(true);
    printer_->setPrintImmHex(true);
    list_registers();
  }

  [[nodiscard]] MachineInstruction decode(std::span<const uint8_t> bytes, uint64_t address) const override {
    MachineInstruction decoded{.address = address};
    size_t size = 0;
    llvm::raw_string_ostream text(decoded.text);
    if (const std::optional<llvm::MCInst> instruction = read(bytes, address, size, text)) {
      decoded.bytes.assign(bytes.begin(), bytes.begin() + size);
      decoded.text = with_single_spaces(decoded.text);
      decoded.opcode = llvm_.instructions->getName(instruction->getOpcode());
      add_flow(*instruction, decoded);
      add_operands(*instruction, decoded);
    } else {
      decoded.bytes.assign(bytes.begin(), bytes.begin() + std::min<size_t>(bytes.size(), is_x86_ ? 1 : 4));
      decoded.text = "(not an instruction)";
      decoded.flow = ControlFlow::kStop;
    }
    return decoded;
  }

  [[nodiscard]] std::vector<std::string> models() const override {
    std::vector<std::string> names;
    for (const llvm::SubtargetSubTypeKV& cpu : any_cpu_->getAllProcessorDescriptions()) {
      if (cpu.SchedModel->hasInstrSchedModel()) names.emplace_back(cpu.Key);
    }
    return names;
  }

  [[nodiscard]] std::string host_model() const override { return llvm::sys::getHostCPUName().str(); }

  [[nodiscard]] std::string arm64_model(const std::string& cpuinfo) const override {
    return llvm::sys::detail::getHostCPUNameForARM(cpuinfo).str();
  }

  bool use_model(const std::string& name) override {
    if (!llvm::is_contained(models(), name)) return false;
    llvm_.model.reset(llvm_.target->createMCSubtargetInfo(triple_, name, ""));
    return true;
  }

  [[nodiscard]] std::optional<Simulation> simulate(std::span<const MachineInstruction* const> code,
                                                   uint32_t iterations) const override {
    std::vector<std::optional<llvm::MCInst>> steps;
    for (const MachineInstruction* const instruction : code) {
      size_t size = 0;
      const std::span bytes(reinterpret_cast<const uint8_t*>(instruction->bytes.data()),
                            instruction->bytes.size());
      steps.push_back(read(bytes, instruction->address, size, llvm::nulls()));
    }
    return run_model(llvm_, steps, iterations);
  }

 private:
  // LLVM takes some prefixes, such as lock, for instructions of their own. Here they join the next.
  std::optional<llvm::MCInst> read(std::span<const uint8_t> bytes, uint64_t address, size_t& size,
                                   llvm::raw_ostream& text) const {
    bytes = bytes.first(std::min(bytes.size(), kLongestInstruction));
    while (size < bytes.size()) {
      llvm::MCInst instruction;
      uint64_t length = 0;
      if (decoder_->getInstruction(instruction, length, {bytes.data() + size, bytes.size() - size},
                                   address + size, llvm::nulls()) == llvm::MCDisassembler::Fail) {
        break;
      }
      size += length;
      printer_->printInst(&instruction, is_x86_ ? address + size : address, "", *any_cpu_, text);
      if (!llvm_.instructions->getName(instruction.getOpcode()).ends_with("_PREFIX")) return instruction;
    }
    return std::nullopt;
  }

  void list_registers() {
    const llvm::MCRegisterInfo& info = *llvm_.registers;
    llvm_.uses.resize(info.getNumRegs());
    for (unsigned number = 1; number < info.getNumRegs(); ++number) {
      const llvm::StringRef name = info.getName(number);
      numbers_[name.str()] = number;
      constexpr llvm::StringRef kWithoutResults[] = {"RIP",  "SSP", "MXCSR", "FPCW", "FPCR",
                                                     "FPSR", "XZR", "WZR",   "RIZ",  "EIZ"};
      if (llvm::is_contained(kWithoutResults, name)) continue;
      const std::string shown = name == "EFLAGS" || name == "NZCV" ? "flags" : name.lower();
      for (const llvm::MCRegUnit unit : info.regunits(number)) {
        // An x86 register has several units. On arm64 the registers that hold others are lists of them.
        llvm::MCRegister id = *llvm::MCRegUnitRootIterator(unit, &info);
        while (is_x86_ && !info.superregs(id).empty()) id = *info.superregs(id).begin();
        add_use({static_cast<RegisterId>(id.id()), shown}, llvm_.uses[number]);
      }
    }
  }

  static void add_use(const RegisterUse& use, std::vector<RegisterUse>& uses) {
    if (std::ranges::find(uses, use.id, &RegisterUse::id) == uses.end()) uses.push_back(use);
  }

  void add_uses(unsigned number, std::vector<RegisterUse>& uses) const {
    for (const RegisterUse& use : llvm_.uses[number]) add_use(use, uses);
  }

  void add_flow(const llvm::MCInst& instruction, MachineInstruction& decoded) const {
    const llvm::MCInstrDesc& kind = llvm_.instructions->get(instruction.getOpcode());
    constexpr llvm::StringRef kTraps[] = {"TRAP", "UD1Lm", "UD1Lr", "INT3", "HLT", "BRK", "UDF"};
    if (kind.isCall()) {
      decoded.flow = ControlFlow::kCall;
    } else if (kind.isReturn() || llvm::is_contained(kTraps, decoded.opcode)) {
      decoded.flow = ControlFlow::kStop;
    } else if (kind.isBranch()) {
      decoded.flow = kind.isConditionalBranch() ? ControlFlow::kBranch : ControlFlow::kJump;
    }

    const size_t size = decoded.bytes.size();
    if (uint64_t target = 0; kind.isCall() || kind.isBranch()) {
      if (llvm_.analysis->evaluateBranch(instruction, decoded.address, size, target)) decoded.target = target;
    }
    if (is_x86_) {
      decoded.data =
          llvm_.analysis->evaluateMemoryOperandAddress(instruction, any_cpu_.get(), decoded.address, size);
    } else if (decoded.opcode == "ADR") {
      decoded.data = decoded.address + instruction.getOperand(1).getImm();
    } else if (decoded.opcode == "ADRP") {
      constexpr uint64_t kPage = 4096;
      decoded.data = decoded.address / kPage * kPage + instruction.getOperand(1).getImm() * kPage;
    }
  }

  void add_operands(const llvm::MCInst& instruction, MachineInstruction& decoded) const {
    const llvm::MCInstrDesc& kind = llvm_.instructions->get(instruction.getOpcode());
    decoded.loads = kind.mayLoad();
    decoded.stores = kind.mayStore();
    llvm::APInt mask;
    // Such as xor %eax, %eax.
    const bool ignores_operands =
        decoded.opcode.starts_with("NOOP") ||
        (llvm_.model &&
         llvm_.analysis->isZeroIdiom(instruction, mask, llvm_.model->getSchedModel().getProcessorID()));
    for (unsigned i = 0; i < instruction.getNumOperands(); ++i) {
      const llvm::MCOperand& operand = instruction.getOperand(i);
      MachineOperand& plain = decoded.operands.emplace_back();
      if (operand.isImm()) plain.value = operand.getImm();
      if (!operand.isReg() || llvm_.uses[operand.getReg()].empty()) continue;
      plain.id = llvm_.uses[operand.getReg()].front().id;
      if (i < kind.getNumDefs()) {
        add_uses(operand.getReg(), decoded.writes);
      } else if (!ignores_operands) {
        add_uses(operand.getReg(), decoded.reads);
      }
    }
    for (const llvm::MCPhysReg number : kind.implicit_uses()) add_uses(number, decoded.reads);
    for (const llvm::MCPhysReg number : kind.implicit_defs()) add_uses(number, decoded.writes);
    if (kind.isCall()) {
      for (const char* const result : {is_x86_ ? "RAX" : "X0", is_x86_ ? "XMM0" : "Q0"})
        add_uses(numbers_.at(result), decoded.writes);
    }
  }

  bool is_x86_;
  std::string triple_;
  LlvmTarget llvm_;
  std::map<std::string, unsigned> numbers_;  // Of registers, by name.
  std::unique_ptr<const llvm::MCAsmInfo> assembly_;
  std::unique_ptr<const llvm::MCSubtargetInfo> any_cpu_;
  std::optional<llvm::MCContext> context_;
  std::unique_ptr<const llvm::MCDisassembler> decoder_;
  std::unique_ptr<llvm::MCInstPrinter> printer_;
};

}  // namespace

Disassembler* wick_new_disassembler(InstructionSet set, AssemblySyntax syntax) {
  if (set == InstructionSet::kX8664) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
    LLVMInitializeX86TargetMCA();
  } else {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64Disassembler();
  }
  return new LlvmDisassembler(set, syntax);
}

}  // namespace wick
