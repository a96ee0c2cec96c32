#include "cli/code/annotate_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace wick {
namespace {

constexpr size_t kPageWidth = 100;
constexpr size_t kHottestRows = 3;
constexpr size_t kMostUnlistedCopies = 10;

constexpr std::string_view kLegend =
    "\n"
    "# Shares are of this function's total; CALLS% is time in the functions that it calls.\n";
constexpr std::string_view kCodeLegend =
    "# > marks a branch target, | a loop, and <- the instruction that wrote a register.\n"
    "# STALL and cycles are estimates from LLVM's model, in which every load hits the cache and every\n"
    "# branch is predicted. STALL is the cycles for which an instruction holds up those after it.\n"
    "# Samples skid: they land on the instruction after the slow one, or a few later.\n";

std::string wrapped(const std::string& text, std::string_view first_indent) {
  std::string lines(first_indent);
  size_t column = first_indent.size();
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (column + word.size() >= kPageWidth) lines += "\n" + std::string(column = first_indent.size(), ' ');
    lines += " " + std::string(word);
    column += word.size() + 1;
  }
  return lines + "\n";
}

std::string place_of(const CodeListing& listing, uint32_t i) {
  const std::vector<SourceFrame>& frames = listing.notes[i].frames;
  return frames.empty() || frames.back().line == 0 ? fmt::format("{:#x}", listing.graph.code[i].address)
                                                   : short_place(frames.back().file, frames.back().line);
}

std::string copy_title(const Annotation& annotation, const FunctionCopy& copy) {
  std::string title = annotation.function;
  if (!copy.inlined_into.empty()) {
    title += " inlined into " + copy.inlined_into;
  } else if (!copy.symbol.empty() && copy.symbol != title &&
             (!copy.symbol.starts_with("_Z") || annotation.copies.size() > 1)) {
    title += " (" + copy.symbol + ")";
  }
  return printable(title + " in " + (copy.module.path.empty() ? copy.module.name() : copy.module.path));
}

// ", in build 1f3a09c2, 77b0e1d4".
std::string builds_text(const SourceText& file) {
  std::string text;
  for (const SourceText::Build& build : file.builds) {
    if (!build.build_id.empty()) text += (text.empty() ? ", in build " : ", ") + build.build_id.substr(0, 8);
  }
  return text;
}

class Page {
 public:
  Page(const Annotation& annotation, const AnnotationStyle& style) : annotation_(annotation), style_(style) {}

  std::string text() && {
    add_hottest_lines();
    add_hot_loops();
    add_advice();
    for (const AnnotatedSource& source : annotation_.sources) add_source(source);
    size_t unlisted = 0;
    for (const FunctionCopy& copy : annotation_.copies) {
      if (copy.listing) {
        add_code(copy);
      } else if (copy.why_missing && annotation_.sources.empty()) {
        add_offsets(copy);
      } else {
        add_unlisted(copy, unlisted++);
      }
    }
    text_ += kLegend;
    if (std::ranges::any_of(annotation_.copies,
                            [](const FunctionCopy& copy) { return copy.listing.has_value(); }))
      text_ += kCodeLegend;
    if (!style_.all) text_ += "# --all shows what is folded or left out.\n";
    return std::move(text_);
  }

 private:
  using Row = std::pair<CodeWeight, std::string>;

  void add_title(const std::string& title) { text_ += "\n" + style_.styled(title, Style::kBold) + "\n"; }

  void add_heading(std::string_view rest) {
    text_ += style_.styled(fmt::format("{}{}", AnnotationStyle::kSharesHeading, rest), Style::kDim) + "\n";
  }

  void add_heaviest(const std::string& title, std::vector<Row> rows, size_t limit) {
    std::erase_if(rows, [](const Row& row) { return row.first.total == 0; });
    if (rows.empty()) return;
    std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.first.total; });
    add_title(title);
    add_heading("");
    for (const auto& [weight, text] : std::span(rows).first(std::min(limit, rows.size())))
      text_ += style_.shares(weight) + "  " + text + "\n";
  }

  // Without lines, instructions stand in for them.
  void add_hottest_lines() {
    std::vector<Row> rows;
    for (const AnnotatedSource& source : annotation_.sources) {
      for (const auto& [number, weight] : source.lines) {
        const std::string line = source_text(source.text->line(number));
        rows.emplace_back(weight, short_place(source.file, number) + (line.empty() ? "" : "  ") +
                                      std::string(absl::StripLeadingAsciiWhitespace(line)));
      }
    }
    for (const FunctionCopy& copy : annotation_.copies) {
      for (size_t i = 0; annotation_.sources.empty() && copy.listing && i < copy.listing->notes.size(); ++i) {
        const MachineInstruction& code = copy.listing->graph.code[i];
        rows.emplace_back(copy.listing->notes[i].weight, fmt::format("{:#x}  {}", code.address, code.text));
      }
    }
    add_heaviest("Hottest", std::move(rows), kHottestRows);
  }

  void add_hot_loops() {
    std::vector<Row> rows;
    for (const FunctionCopy& copy : annotation_.copies) {
      for (uint32_t loop = 0; copy.listing && loop < copy.listing->nest.loops.size(); ++loop) {
        const CodeListing& listing = *copy.listing;
        const std::optional<uint32_t> first = listing.first_own_in(loop);
        if (!first || percent(listing.loop_weights[loop].total, style_.whole) < 100 * kHotLoopShare) continue;
        const CodeLoop& shape = listing.nest.loops[loop];
        rows.emplace_back(
            listing.loop_weights[loop],
            fmt::format("B{} at {}, depth {}{}: {}", shape.header, place_of(listing, *first), shape.depth,
                        copy.inlined_into.empty() ? "" : " in " + printable(copy.inlined_into),
                        estimate_text(listing, loop)));
      }
    }
    add_heaviest("Hot loops", std::move(rows), SIZE_MAX);
  }

  void add_advice() {
    std::set<std::string> given;  // Copies of a binary have the same.
    for (const FunctionCopy& copy : annotation_.copies) {
      if (!copy.listing || percent(copy.weight.total, style_.whole) < 100 * kHotLoopShare) continue;
      for (const Advice& advice : copy.listing->advice) {
        if (given.empty()) add_title("Advice");
        const auto [text, is_new] =
            given.insert(place_of(*copy.listing, advice.instruction) + ": " + advice.text);
        if (is_new) text_ += wrapped(*text, "  -");
      }
    }
  }

  void add_source(const AnnotatedSource& source) {
    const SourceText& file = *source.text;
    const std::string whence = file.found_at.empty()          ? " (" + file.why_not + ")"
                               : file.found_at != source.file ? ", from " + file.found_at
                                                              : "";
    const bool has_versions =
        std::ranges::count(annotation_.sources, source.file, &AnnotatedSource::file) > 1;
    add_title("Source: " + printable(source.file + whence + (has_versions ? builds_text(file) : "")));
    add_heading("   LINE");
    std::vector<uint32_t> numbers;
    std::vector<CodeWeight> weights;
    for (const auto& [number, weight] : source.lines) {
      if (file.found_at.empty() && weight.total == 0) continue;
      numbers.push_back(number);
      weights.push_back(weight);
    }
    style_.add_rows(weights, style_.unfolded(weights), "line", text_, [&](size_t row) {
      const std::string line =
          numbers[row] == 0 ? "(code that the compiler gave no line)" : source_text(file.line(numbers[row]));
      text_ += fmt::format("{} {:>6}{}{}\n", style_.shares(weights[row]), numbers[row],
                           line.empty() ? "" : "  ", line);
    });
  }

  void add_code(const FunctionCopy& copy) {
    constexpr std::array kOrigins = {"as --mcpu says", "the recorded CPU",
                                     "this machine's CPU, since the recorded one is unknown; --mcpu chooses",
                                     "a guess, since the recorded CPU is unknown; --mcpu chooses"};
    const CodeListing& listing = *copy.listing;
    add_title(fmt::format("Code: {}{}", copy_title(annotation_, copy),
                          annotation_.copies.size() > 1
                              ? fmt::format(", {}%", percent_cell(copy.weight.total, style_.whole))
                              : ""));
    text_ += fmt::format("{}{}; estimates are for {}, {}\n", name_of(listing.graph.set),
                         copy.found_at != copy.module.path ? ", from " + printable(copy.found_at) : "",
                         listing.cpu.name, kOrigins.at(static_cast<size_t>(listing.cpu.origin)));
    text_ += code_text(copy, style_);
  }

  void add_offsets(const FunctionCopy& copy) {
    std::vector<Row> rows;
    rows.reserve(copy.offsets.size());
    for (const auto& [offset, weight] : copy.offsets)
      rows.emplace_back(weight, fmt::format("{}+{:#x}", printable(copy.module.name()), offset));
    add_heaviest("Sampled addresses, without their code: " + copy_title(annotation_, copy), std::move(rows),
                 style_.all ? SIZE_MAX : 2 * kMostUnlistedCopies);
  }

  void add_unlisted(const FunctionCopy& copy, size_t earlier) {
    if (earlier == 0) add_title("Code that is not shown");
    if (style_.all || earlier < kMostUnlistedCopies) {
      text_ += fmt::format("{}  {}{}\n", style_.shares(copy.weight), copy_title(annotation_, copy),
                           copy.why_missing ? " (missing)" : "");
    } else if (earlier == kMostUnlistedCopies) {
      text_ += fmt::format("{:15}... of {} copies in all\n", "", annotation_.copies.size());
    }
  }

  const Annotation& annotation_;
  const AnnotationStyle& style_;
  std::string text_;
};

}  // namespace

std::string annotation_text(const Annotation& annotation, const ReportHeader& header, AnnotationStyle style) {
  const CodeWeight& weight = annotation.weight;
  style.whole = weight.total;
  const auto amount = [&](int64_t value) { return amount_text(value, header.unit); };
  return fmt::format(
             "# {}: {} ({}% of all); self {}{}, in calls {}\n", printable(annotation.function),
             amount(weight.total), percent_cell(weight.total, header.summary.total), amount(weight.self),
             annotation.inlined != 0 ? fmt::format(" ({} of it inlined calls)", amount(annotation.inlined))
                                     : "",
             amount(weight.callees())) +
         Page(annotation, style).text();
}

}  // namespace wick
