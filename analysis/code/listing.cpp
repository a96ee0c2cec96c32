#include "analysis/code/listing.h"

#include <algorithm>

namespace wick {
namespace {

using Sites = std::vector<uint32_t>;

// Profilers store an address inside a call, rather than the one that it returns to. But below the kernel's
// frames stands the address after a system call.
std::vector<Sites> place_sites(const FlowGraph& graph, const Binary& binary, const CodeSamples& samples,
                               std::span<const uint32_t> sites) {
  constexpr uint64_t kLongestInstruction = 15;
  std::vector<Sites> placed(graph.code.size());
  for (const uint32_t id : sites) {
    const uint64_t address = binary.address_of(samples.sites[id].offset).value_or(0);
    std::optional<uint32_t> i;
    for (uint64_t back = 0; !i && back < kLongestInstruction; ++back) i = graph.index_at(address - back);
    if (!i) continue;
    if (samples.sites[id].is_call && *i > 0 && graph.code[*i - 1].end() == address &&
        graph.traits[*i - 1].is_system_call)
      --*i;
    placed[*i].push_back(id);
  }
  return placed;
}

void add_weights(const CodeSamples& samples, const std::vector<Sites>& placed, CodeListing& listing) {
  std::vector<Sites> by_block(listing.graph.blocks.size());
  std::vector<Sites> by_loop(listing.nest.loops.size());
  for (size_t i = 0; i < placed.size(); ++i) {
    listing.notes[i].weight = samples.weigh(placed[i]);
    for (const uint32_t id : placed[i])
      listing.notes[i].sampled_at.emplace_back(samples.sites[id].offset, samples.sites[id].is_leaf);
    const uint32_t block = listing.graph.block_of[i];
    std::ranges::copy(placed[i], std::back_inserter(by_block[block]));
    for (auto loop = listing.nest.loop_of[block]; loop; loop = listing.nest.loops[*loop].parent)
      std::ranges::copy(placed[i], std::back_inserter(by_loop[*loop]));
  }
  for (const Sites& sites : by_block) listing.block_weights.push_back(samples.weigh(sites));
  for (const Sites& sites : by_loop) listing.loop_weights.push_back(samples.weigh(sites));
}

}  // namespace

bool cut_to_function(std::vector<SourceFrame>& frames, const std::string& function) {
  const auto own = std::ranges::find(frames, function, &SourceFrame::function);
  if (own == frames.end()) return false;
  frames.erase(own + 1, frames.end());
  return true;
}

std::optional<uint32_t> CodeListing::first_own_in(uint32_t loop) const {
  std::vector<uint32_t> blocks = nest.loops[loop].blocks;
  std::ranges::rotate(blocks, std::ranges::find(blocks, nest.loops[loop].header));
  for (const uint32_t block : blocks) {
    for (uint32_t i = graph.blocks[block].first; i < graph.blocks[block].end; ++i) {
      if (notes[i].is_own) return i;
    }
  }
  return std::nullopt;
}

Result<CodeListing> make_listing(const ListingSource& source, const CodeSamples& samples,
                                 std::span<const uint32_t> sites, bool is_inlined) {
  CodeListing listing;
  listing.graph = make_flow_graph(
      *source.binary.instruction_set(), WICK_TRY(source.code.decode(source.extent)),
      [&](uint64_t address, uint32_t width) { return source.binary.read_number(address, width); });
  const FlowGraph& graph = listing.graph;
  listing.nest = find_loops(graph);
  const std::vector<Sites> placed = place_sites(graph, source.binary, samples, sites);

  for (size_t i = 0; i < graph.code.size(); ++i) {
    const MachineInstruction& instruction = graph.code[i];
    InstructionNotes& notes = listing.notes.emplace_back();
    notes.frames = source.binary.frames_at(instruction.address);
    notes.is_own = cut_to_function(notes.frames, samples.function) || !is_inlined;
    // The profile may have lines that the file at hand lacks.
    if (!placed[i].empty() && (!notes.is_own || notes.frames.empty() || notes.frames.back().file.empty()))
      notes = {.frames = samples.sites[placed[i].front()].frames};
    if (instruction.flow == ControlFlow::kCall || !graph.index_at(instruction.target.value_or(0)))
      notes.callee = source.code.callee_of(instruction);
    const NumberedRange& entry = source.extent.pieces.front();
    if (instruction.address >= entry.start && instruction.address < entry.end) listing.cold_start = i + 1;
  }
  add_weights(samples, placed, listing);

  std::vector<int64_t> weights(graph.blocks.size());
  std::ranges::transform(listing.block_weights, weights.begin(), &CodeWeight::total);
  listing.estimates = estimate_cycles(source.disassembler, graph, listing.nest, weights);
  weights.resize(graph.code.size());
  std::ranges::transform(listing.notes, weights.begin(),
                         [](const InstructionNotes& notes) { return notes.weight.self; });
  listing.advice = give_advice(graph, listing.nest, listing.estimates, weights);
  return listing;
}

}  // namespace wick
