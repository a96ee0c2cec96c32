// What the source view and the code view of an annotation draw alike.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "cli/code/annotate_text.h"
#include "profile/saturate.h"

namespace wick {
namespace {

constexpr size_t kShortList = 50;
constexpr size_t kNeighbours = 3;
constexpr double kNotablePercent = 0.5;
constexpr size_t kLongestLine = 200;
constexpr size_t kTabWidth = 4;

}  // namespace

std::string AnnotationStyle::styled(const std::string& text, Style style) const {
  return color ? paint(text, style) : text;
}

std::string AnnotationStyle::shares(const CodeWeight& weight) const {
  const auto cell = [this](int64_t part) {
    return styled(fmt::format("{:>6}", part == 0 ? "" : percent_cell(part, whole)),
                  heat(percent(part, whole)));
  };
  return cell(weight.self) + " " + cell(weight.callees());
}

std::vector<bool> AnnotationStyle::unfolded(const std::vector<CodeWeight>& rows) const {
  std::vector<bool> shown(rows.size(), all || rows.size() <= kShortList);
  // Where samples are spread thin, the heaviest rows are still worth seeing.
  double most = 0;
  for (const CodeWeight& row : rows) most = std::max(most, std::abs(percent(row.total, whole)));
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].total == 0 || std::abs(percent(rows[i].total, whole)) < std::min(kNotablePercent, most / 2))
      continue;
    for (size_t near = i - std::min(i, kNeighbours); near <= i + kNeighbours && near < rows.size(); ++near)
      shown[near] = true;
  }
  for (size_t i = 1; i + 1 < rows.size(); ++i) shown[i] = shown[i] || (shown[i - 1] && shown[i + 1]);
  return shown;
}

void AnnotationStyle::add_rows(const std::vector<CodeWeight>& rows, const std::vector<bool>& shown,
                               std::string_view noun, std::string& text,
                               const std::function<void(size_t)>& add_row) const {
  for (size_t row = 0; row < rows.size();) {
    CodeWeight sum;
    size_t count = 0;
    for (; row < rows.size() && !shown[row]; ++row, ++count)
      sum = {saturating_add(sum.self, rows[row].self), saturating_add(sum.total, rows[row].total)};
    if (count != 0) text += shares(sum) + styled("    ... " + counted(count, noun), Style::kDim) + "\n";
    if (row < rows.size()) add_row(row++);
  }
}

std::string source_text(std::string_view line) {
  std::string text;
  for (const char c : line.substr(0, kLongestLine))
    text.append(c == '\t' ? kTabWidth - text.size() % kTabWidth : 1, c == '\t' ? ' ' : c);
  return printable(text) + (line.size() > kLongestLine ? "..." : "");
}

std::string short_place(const std::string& file, uint32_t line) {
  return file.empty() ? "" : fmt::format("{}:{}", printable(file.substr(file.rfind('/') + 1)), line);
}

std::string estimate_text(const CodeListing& listing, uint32_t loop) {
  const std::optional<LoopEstimate>& estimate = listing.estimates.loops[loop];
  if (!estimate) return "too long or too unusual for an estimate";
  constexpr std::array kLimits = {"a dependency chain",   "division",
                                  "a saturated port",     "the number of instructions",
                                  "a locked instruction", "no single bottleneck"};
  std::string text = fmt::format("an estimated {:.1f} cycles an iteration, limited by {}", estimate->cycles,
                                 kLimits.at(static_cast<size_t>(estimate->bottleneck)));
  if (estimate->passes_inner_loop) {
    text += "; inner loops count once";
  } else if (estimate->path.size() < listing.nest.loops[loop].blocks.size()) {
    text += "; on its hottest path";
  }
  if (estimate->calls != 0) text += "; without its calls";
  if (estimate->unmodelled != 0)
    text += fmt::format("; {} of its instructions are not in the CPU model", estimate->unmodelled);
  return text;
}

}  // namespace wick
