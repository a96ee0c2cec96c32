#include "cli/reports/tree.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/reports/report_json.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"

namespace wick {
namespace {

// Deeper rows give their depth as a number, or a line would grow with its stack.
constexpr size_t kDeepestIndent = 48;

std::string cuts_text(const Tree& tree, const TreeShape& shape) {
  if (tree.cut_calls == 0) return {};
  std::string text =
      (tree.may_repeat_cut_calls ? "# cut: up to " : "# cut: ") + counted(tree.cut_calls, "call");
  if (shape.min_share > 0) text += fmt::format(" under {:g}% (--min)", 100 * shape.min_share);
  if (shape.min_share > 0 && shape.max_depth != 0) text += " or";
  if (shape.max_depth != 0) text += fmt::format(" deeper than {} (--depth)", shape.max_depth);
  if (tree.uncertainty != 0) {
    text += fmt::format(
        "\n# the tree reached its memory limit and dropped its smallest calls: a row may be too low by up to "
        "{}",
        amount_text(tree.uncertainty, tree.unit));
  }
  return text + "\n";
}

std::string indent_of(size_t depth) {
  if (depth <= kDeepestIndent) return std::string(2 * (depth - 1), ' ');
  return fmt::format("{:{}}[{}] ", "", 2 * kDeepestIndent, depth);
}

std::string rows_text(const Tree& tree, const TreeArguments& given) {
  // Bottom-up, the first level is self time, and what ends at a row says nothing.
  const bool has_self = !given.bottom_up;
  std::vector<std::string> headings{amount_heading("TOTAL", tree.unit), "TOTAL%",
                                    amount_heading("SELF", tree.unit), "SELF%"};
  if (!has_self) headings.erase(headings.begin(), headings.begin() + 2);
  Columns columns(headings, has_self ? "CALLS" : "CALLED FROM");
  columns.shorten_names();
  const int64_t whole = tree.summary.total;
  const auto add = [&](const TreeRow& row, Style style) {
    std::vector cells{amount_cell(row.total, tree.unit), percent_cell(row.total, whole),
                      amount_cell(row.self, tree.unit), percent_cell(row.self, whole)};
    cells.resize(headings.size());
    columns.add(std::move(cells), row.name, style, indent_of(row.depth));
  };

  // What a row's cut children weigh comes after the others, if a call of that weight would have a row.
  std::vector<int64_t> cuts{tree.cut};
  const auto close_to = [&](size_t depth) {
    for (; cuts.size() > depth; cuts.pop_back()) {
      if (cuts.back() != 0 && std::abs(percent(cuts.back(), whole)) >= 100 * given.shape.min_share)
        add({.name = "[cut]", .depth = cuts.size(), .total = cuts.back()}, Style::kDim);
    }
  };
  for (TreeRow row : tree.rows) {
    close_to(row.depth);
    cuts.push_back(row.cut);
    if (row.kind != CallKind::kNative && row.kind != CallKind::kInterpreted)
      row.name += fmt::format(" ({})", name_of(row.kind));
    add(row, heat(percent(has_self ? row.self : row.total, whole)));
  }
  close_to(0);
  return columns.text(given.has_color());
}

Result<> run_tree(const TreeArguments& given) {
  const TreeReport report = WICK_TRY(read_tree(given));
  warn_if_empty(given.input, report.tree.summary);
  if (given.json) return print_json(tree_json(report.tree, report.omissions, given.direction()));
  return print(report.header + rows_text(report.tree, given));
}

}  // namespace

std::vector<Option> TreeArguments::options(std::vector<Option> own, const std::string& default_min) {
  min = default_min;
  opens_folded = true;
  own.insert(own.end(), {{"--bottom-up", &bottom_up, "",
                          "Start at the functions that were running, and show their callers below them"},
                         {"--min", &min, "PERCENT",
                          "Hide calls with less than this share of the total; 0 shows all", min},
                         {"--depth", &depth, "N", "Hide calls deeper than this"}});
  return after(std::move(own));
}

Result<> TreeArguments::parse(const Daemons& daemons) {
  double percent = 0;
  if (!absl::SimpleAtod(absl::StripSuffix(min, "%"), &percent) || !(percent >= 0 && percent <= 100))
    return fail("--min takes a percentage from 0 to 100");
  shape = {percent / 100, depth.value_or(0)};
  return InputArguments::parse(daemons);
}

Result<TreeReport> read_tree(const TreeArguments& given) {
  auto [tree, omissions] = WICK_TRY(read_call_tree(given.input, given.direction(), given.shape));
  std::string header = header_text(header_of(tree, omissions)) + cuts_text(tree, given.shape);
  return TreeReport{std::move(tree), omissions, std::move(header)};
}

Command tree_command() {
  const auto given = std::make_shared<TreeArguments>();
  return {.name = "tree",
          .description = "Show the call tree",
          .options = given->options({}, "1"),
          .prepare = parse_then(given, run_tree),
          .examples = {{"The call paths that take 5% or more", "wick tree --comm nginx --min 5"}}};
}

}  // namespace wick
