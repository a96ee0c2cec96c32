#include "analysis/code/line_counts.h"

#include <re2/re2.h>

#include <algorithm>

#include "analysis/code/function_code.h"
#include "analysis/code/run_counts.h"
#include "base/text.h"

namespace wick {
namespace {

constexpr double kSeenOnStack = 0.5;  // Samples.

// LLVM packs up to three numbers into a discriminator, from the low bits on. A 0 is a single set bit. Any
// other is a clear bit, five bits, and a bit that says whether seven higher ones follow.
uint32_t take_component(uint32_t& packed) {
  const uint32_t bits = packed;
  if ((bits & 1) != 0) {
    packed >>= 1;
    return 0;
  }
  const bool is_long = (bits & 0x40) != 0;
  packed >>= is_long ? 14 : 7;
  return (bits >> 1 & 0x1f) | (is_long ? (bits >> 7 & 0x7f) << 5 : 0);
}

LinePlace place_of(const SourceFrame& frame) {
  uint32_t packed = frame.discriminator;
  return {(frame.line - frame.start_line) & 0xffff, take_component(packed)};
}

// For how many iterations of an unrolled or vectorised loop the instruction stands.
uint32_t iterations_of(const SourceFrame& frame) {
  uint32_t packed = frame.discriminator;
  take_component(packed);
  return std::max(take_component(packed), 1U);
}

// As in the source: less what the optimiser and the linker add to the names of their copies.
std::string compiler_name(const SourceFrame& frame) {
  static const RE2 suffix(
      R"((\.(llvm|part|cold|specialized|isra|constprop|lto_priv|__part)(\.\d+)?|@plt)+$)");
  std::string name = frame.compiled_as.empty() ? frame.system_name : frame.compiled_as;
  RE2::Replace(&name, suffix, "");
  return name;
}

// What was sampled in one function, by address.
struct SampledFunction {
  FunctionExtent extent;
  std::map<uint64_t, double> self;
  std::map<uint64_t, std::map<std::string, double>> callees;  // The samples below each call.
};

// Of the instruction that has this byte.
std::optional<uint32_t> index_around(const FlowGraph& graph, uint64_t address) {
  constexpr uint64_t kLongestInstruction = 15;
  for (uint64_t back = 0; back < kLongestInstruction; ++back) {
    if (const std::optional<uint32_t> index = graph.index_at(address - back)) return index;
  }
  return std::nullopt;
}

class LineCounter {
 public:
  LineCounter(Binary& binary, const Disassembler& disassembler, InstructionSet set)
      : binary_(binary), code_(binary, disassembler), set_(set) {}

  LineCounts run(const BinarySamples& samples) && {
    for (const auto& [entry, function] : group(samples)) count(function);
    return std::move(counts_);
  }

 private:
  [[nodiscard]] uint64_t address_of(uint64_t offset) const {
    return binary_.address_of(offset).value_or(UINT64_MAX);
  }

  std::string function_at(uint64_t address) {
    const std::vector<SourceFrame>& frames = binary_.frames_at(address);
    return frames.empty() ? "" : compiler_name(frames.back());
  }

  void leave_out(const std::string& why, double samples) {
    if (samples > 0) counts_.left_out[why] += samples;
  }

  // By entry. A caller's address is inside its call, or in other tools' files just after it.
  std::map<uint64_t, SampledFunction> group(const BinarySamples& samples) {
    std::vector<uint64_t> addresses;
    addresses.reserve(samples.self.size() + samples.calls.size());
    for (const auto& [offset, weight] : samples.self) addresses.push_back(address_of(offset));
    for (const auto& [offset, callees] : samples.calls) addresses.push_back(address_of(offset) - 1);
    const std::vector<std::optional<FunctionExtent>> extents = code_.extents_at(addresses);
    binary_.look_up(addresses);

    const double each = static_cast<double>(samples.samples) / static_cast<double>(samples.total);
    std::map<uint64_t, SampledFunction> functions;
    size_t next = 0;
    const auto next_function = [&]() -> SampledFunction* {
      const std::optional<FunctionExtent>& extent = extents[next++];
      return extent ? &functions.try_emplace(extent->entry(), *extent).first->second : nullptr;
    };
    for (const auto& [offset, weight] : samples.self) {
      if (SampledFunction* const function = next_function()) {
        function->self[address_of(offset)] += each * static_cast<double>(weight);
      } else {
        leave_out("in no known function", each * static_cast<double>(weight));
      }
    }
    for (const auto& [offset, callees] : samples.calls) {
      SampledFunction* const function = next_function();
      if (function == nullptr) continue;
      for (const auto& [callee, weight] : callees) {
        function->callees[address_of(offset) - 1][callee ? function_at(address_of(*callee)) : ""] +=
            each * static_cast<double>(weight);
      }
    }
    return functions;
  }

  void count(const SampledFunction& function) {
    double total = 0;
    for (const auto& [address, samples] : function.self) total += samples;
    Result<std::vector<MachineInstruction>> code = code_.decode(function.extent);
    if (!code) return leave_out("in functions that are too large to decode", total);
    const FlowGraph graph =
        make_flow_graph(set_, std::move(*code), std::bind_front(&Binary::read_number, &binary_));
    const std::vector<SourceFrame>& first = binary_.frames_at(function.extent.entry());
    if (first.empty() || first.back().start_line == 0)
      return leave_out("in functions without debug information", total);

    std::vector<double> samples(graph.code.size());
    for (const auto& [address, amount] : function.self)
      samples[index_around(graph, address).value_or(0)] += amount;
    std::map<uint32_t, std::map<std::string, double>> callees;
    for (const auto& [address, below] : function.callees) {
      const std::optional<uint32_t> index = index_around(graph, address);
      if (!index) continue;
      callees[*index] = below;
      // A stack proves that the call ran.
      if (total > 0) samples[*index] = std::max(samples[*index], kSeenOnStack);
    }
    const std::vector<double> runs = estimate_runs(graph, samples);

    FunctionCounts& counts = counts_.functions[compiler_name(first.back())];
    counts.entries += runs.front();
    for (uint32_t i = 0; i < graph.code.size(); ++i) {
      if (graph.traits[i].is_padding) continue;
      const MachineInstruction& instruction = graph.code[i];
      const double times = runs[graph.block_of[i]];
      LineCount* const line = add_instruction(counts, binary_.frames_at(instruction.address), times);
      if (line == nullptr) continue;
      const bool leaves = instruction.flow == ControlFlow::kJump && instruction.target &&
                          !graph.index_at(*instruction.target);
      if (instruction.flow != ControlFlow::kCall && !leaves) continue;
      // A stack can lack the direct callee, which may have jumped on.
      add_callees(instruction.target ? std::map<std::string, double>{{function_at(*instruction.target), 1}}
                                     : callees[i],
                  times, *line);
    }
  }

  // A line ran as often as its most frequent instruction. Null if the instruction belongs to no line.
  LineCount* add_instruction(FunctionCounts& function, const std::vector<SourceFrame>& frames, double runs) {
    if (frames.empty()) return nullptr;
    FunctionCounts* counts = &function;
    counts->instructions += runs;
    for (size_t depth = frames.size() - 1; depth > 0; --depth) {
      counts = &counts->inlined[{place_of(frames[depth]), compiler_name(frames[depth - 1])}];
      counts->instructions += runs;
    }
    const SourceFrame& leaf = frames.front();
    if (leaf.line == 0) return nullptr;
    counts_.has_discriminators |= leaf.discriminator != 0;
    LineCount& line = counts->lines[place_of(leaf)];
    line.runs = std::max(line.runs, runs * iterations_of(leaf));
    return &line;
  }

  // The calls are shared out as the samples below them are.
  static void add_callees(const std::map<std::string, double>& below, double runs, LineCount& line) {
    double total = 0;
    for (const auto& [name, samples] : below) total += samples;
    for (const auto& [name, samples] : below) {
      if (!name.empty() && runs > 0) line.callees[name] += runs * samples / total;
    }
  }

  Binary& binary_;
  FunctionCode code_;
  InstructionSet set_;
  LineCounts counts_;
};

}  // namespace

Result<LineCounts> count_lines(Binary& binary, const BinarySamples& samples) {
  const std::optional<InstructionSet> set = binary.instruction_set();
  if (!set)
    return fail(printable(binary.file().place) + " is neither x86-64 nor arm64, and cannot be decoded");
  const std::unique_ptr<Disassembler> disassembler = WICK_TRY(load_disassembler(*set, AssemblySyntax::kAtt));
  return LineCounter(binary, *disassembler, *set).run(samples);
}

}  // namespace wick
