// The code view of an annotation: instructions under their source lines, with blocks, loops and estimates.
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/code/annotate_text.h"

namespace wick {
namespace {

constexpr size_t kTextWidth = 36;
constexpr size_t kLongestWholeLoop = 100;  // A hot loop up to this length is never folded.
constexpr size_t kMostTargets = 12;
constexpr size_t kLongestCallee = 80;

class CodeView {
 public:
  CodeView(const FunctionCopy& copy, const CodeListing& listing, const AnnotationStyle& style)
      : copy_(copy),
        listing_(listing),
        graph_(listing.graph),
        style_(style),
        in_hot_loop_(graph_.code.size()),
        in_chain_(graph_.code.size()) {
    for (uint32_t loop = 0; loop < listing.nest.loops.size(); ++loop) mark_loop(loop);
    for (const MachineInstruction& code : graph_.code)
      address_width_ = std::max(address_width_, fmt::formatted_size("{:x}", code.address));
  }

  std::string text() && {
    std::vector<uint32_t> rows;
    std::vector<CodeWeight> weights;
    for (uint32_t i = 0; i < graph_.code.size(); ++i) {
      const InstructionNotes& notes = listing_.notes[i];
      if (!notes.is_own || (graph_.blocks[graph_.block_of[i]].is_padding && notes.weight.total == 0))
        continue;
      rows.push_back(i);
      weights.push_back(notes.weight);
    }
    std::vector<bool> shown = style_.unfolded(weights);
    for (size_t row = 0; row < rows.size(); ++row) shown[row] = shown[row] || in_hot_loop_[rows[row]];
    text_ =
        style_.styled(fmt::format("{} STALL BLOCK {:{}}{:>{}}  INSTRUCTION", AnnotationStyle::kSharesHeading,
                                  "", depth_ + 1, "ADDR", address_width_),
                      Style::kDim) +
        "\n";
    style_.add_rows(weights, shown, "instruction", text_, [&](size_t row) {
      if (row > 0 && !shown[row - 1]) last_source_.clear();
      add_row(rows[row]);
    });
    return std::move(text_);
  }

 private:
  void mark_loop(uint32_t loop) {
    const std::optional<uint32_t> first = listing_.first_own_in(loop);
    if (!first) return;
    loops_at_.emplace(*first, loop);
    depth_ = std::max<size_t>(depth_, listing_.nest.loops[loop].depth);
    const std::optional<LoopEstimate>& estimate = listing_.estimates.loops[loop];
    if (!estimate || percent(listing_.loop_weights[loop].total, style_.whole) < 100 * kHotLoopShare) return;
    in_hot_loop_[*first] = true;
    const std::vector<uint32_t> path = instructions_of(graph_, estimate->path);
    for (const uint32_t i : path) in_hot_loop_[i] = in_hot_loop_[i] || path.size() <= kLongestWholeLoop;
    if (estimate->bottleneck != Bottleneck::kDependencyChain || estimate->passes_inner_loop) return;
    for (const uint32_t i : estimate->chain) in_chain_[i] = true;
  }

  [[nodiscard]] std::string bars(size_t depth) const {
    return fmt::format("{:{}}", std::string(depth, '|'), depth_ + 1);
  }

  void add_remark(size_t depth, const std::string& remark, Style style) {
    text_ += fmt::format("{:26}{}{}\n", "", bars(depth), style_.styled(remark, style));
  }

  [[nodiscard]] std::string quoted(const SourceFrame& frame) const {
    const auto file = copy_.texts.find(frame.file);
    const std::string line = file != copy_.texts.end() ? source_text(file->second->line(frame.line)) : "";
    return fmt::format("{}{}{}", short_place(frame.file, frame.line), line.empty() ? "" : "  ",
                       std::string(absl::StripLeadingAsciiWhitespace(line)));
  }

  // A source line stands above its first instruction, and again whenever the code comes back to it.
  void add_source(uint32_t i, size_t depth) {
    const std::vector<SourceFrame>& frames = listing_.notes[i].frames;
    if (frames.empty() || frames.back().line == 0) return;
    const std::string own = quoted(frames.back());
    const std::string inlined =
        frames.size() > 1
            ? fmt::format("  in {}, {}", printable(frames.front().function.substr(0, kLongestCallee)),
                          quoted(frames.front()))
            : "";
    if (own != last_source_ || (inlined.empty() && !last_inlined_.empty()))
      add_remark(depth, own, Style::kGreen);
    if (!inlined.empty() && (own != last_source_ || inlined != last_inlined_))
      add_remark(depth, inlined, Style::kGreen);
    last_source_ = own;
    last_inlined_ = inlined;
  }

  [[nodiscard]] std::string destination(uint32_t i) const {
    const MachineInstruction& code = graph_.code[i];
    if (const auto table = graph_.jump_tables.find(i); table != graph_.jump_tables.end()) {
      std::string text = "-> table:";
      for (const uint32_t target :
           std::span(table->second).first(std::min(table->second.size(), kMostTargets)))
        text += fmt::format(" B{}", graph_.block_of[target]);
      return text + (table->second.size() > kMostTargets
                         ? fmt::format(" and {} more", table->second.size() - kMostTargets)
                         : "");
    }
    if (!listing_.notes[i].callee.empty())
      return "-> " + printable(listing_.notes[i].callee.substr(0, kLongestCallee));
    if (const auto target = graph_.index_at(code.target.value_or(0)))
      return fmt::format("-> B{}", graph_.block_of[*target]);
    return code.flow == ControlFlow::kJump && !code.target ? "-> unknown" : "";
  }

  // In a loop, only what the loop itself computes can hold it up.
  [[nodiscard]] std::string dependencies(uint32_t i) const {
    if (!in_hot_loop_[i] && !style_.all) return "";
    const std::optional<uint32_t> loop = listing_.nest.loop_of[graph_.block_of[i]];
    std::string text;
    for (const RegisterWriter& writer : graph_.writers[i]) {
      if (!style_.all &&
          !std::ranges::binary_search(listing_.nest.loops[*loop].blocks, graph_.block_of[writer.instruction]))
        continue;
      text += fmt::format("{} {}@{:x}", text.empty() ? "<-" : "", graph_.code[i].reads[writer.read].name,
                          graph_.code[writer.instruction].address);
    }
    return text;
  }

  void add_row(uint32_t i) {
    const uint32_t block = graph_.block_of[i];
    const std::optional<uint32_t> loop = listing_.nest.loop_of[block];
    const size_t depth = loop ? listing_.nest.loops[*loop].depth : 0;
    if (i >= listing_.cold_start && !std::exchange(is_in_cold_part_, true))
      add_remark(depth, "code that the compiler moved out of line as rarely run", Style::kBold);
    for (auto [start, end] = loops_at_.equal_range(i); start != end; ++start) {
      const CodeLoop& shape = listing_.nest.loops[start->second];
      add_remark(shape.depth - 1,
                 fmt::format("loop B{}: {}", shape.header, estimate_text(listing_, start->second)),
                 Style::kBold);
    }
    add_source(i, depth);

    const bool is_target = graph_.blocks[block].is_target && graph_.blocks[block].first == i;
    const std::string label =
        std::exchange(last_block_, block) == block ? "" : fmt::format("{}B{}", is_target ? ">" : "", block);
    const double stall = listing_.estimates.steps[i].stall_cycles;
    std::string notes;
    for (const std::string& note :
         {destination(i), dependencies(i), std::string(in_chain_[i] ? "(chain)" : "")})
      notes += note.empty() ? "" : "  " + note;
    const std::string& code = graph_.code[i].text;
    text_ += fmt::format("{} {:>5} {:>5} {}{:>{}x}  {}{}\n", style_.shares(listing_.notes[i].weight),
                         stall < 0.05 ? "" : fmt::format("{:.1f}", stall), label, bars(depth),
                         graph_.code[i].address, address_width_,
                         notes.empty() ? code : fmt::format("{:{}}", code, kTextWidth),
                         notes.empty() ? "" : style_.styled(notes, Style::kDim));
  }

  const FunctionCopy& copy_;
  const CodeListing& listing_;
  const FlowGraph& graph_;
  const AnnotationStyle& style_;
  std::vector<bool> in_hot_loop_;
  std::vector<bool> in_chain_;
  std::multimap<uint32_t, uint32_t> loops_at_;  // By the instruction above which each is announced.
  size_t depth_ = 0;
  size_t address_width_ = 4;

  std::string text_;
  std::string last_source_;
  std::string last_inlined_;
  std::optional<uint32_t> last_block_;
  bool is_in_cold_part_ = false;
};

}  // namespace

std::string code_text(const FunctionCopy& copy, const AnnotationStyle& style) {
  return CodeView(copy, *copy.listing, style).text();
}

}  // namespace wick
