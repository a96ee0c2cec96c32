#include "cli/reports/tree.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/common/columns.h"
#include "cli/common/input.h"
#include "cli/common/output.h"

namespace wick {
namespace {

// Deeper rows give their depth as a number, or a line would grow with its stack.
constexpr size_t kDeepestIndent = 48;

std::string cuts_text(const Tree& tree, const TreeShape& shape) {
  if (tree.cut_calls == 0) return {};
  std::string text = "# cut: " + counted(tree.cut_calls, "call");
  if (shape.min_share > 0) text += fmt::format(" under {:g}% (--min)", 100 * shape.min_share);
  if (shape.min_share > 0 && shape.max_depth != 0) text += " or";
  if (shape.max_depth != 0) text += fmt::format(" deeper than {} (--depth)", shape.max_depth);
  if (tree.uncertainty != 0) {
    text += fmt::format("\n# the tree outgrew its memory and forgot light calls: a row may lack up to {}",
                        amount_text(tree.uncertainty, tree.unit));
  }
  return text + "\n";
}

std::string indent_of(size_t depth) {
  if (depth <= kDeepestIndent) return std::string(2 * (depth - 1), ' ');
  return fmt::format("{:{}}[{}] ", "", 2 * kDeepestIndent, depth);
}

std::string rows_text(const Tree& tree, const TreeOptions& options) {
  // Bottom-up, the first level is self time, and what ends at a row says nothing.
  const bool has_self = options.direction == TreeDirection::kTopDown;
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
      if (cuts.back() != 0 && std::abs(percent(cuts.back(), whole)) >= 100 * options.shape.min_share)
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
  return columns.text(options.style.color);
}

}  // namespace

std::string_view name_of(CallKind kind) {
  return std::array{"native", "inlined", "kernel", "process", "interpreted"}[static_cast<size_t>(kind)];
}

nlohmann::json TreeReport::json() const {
  nlohmann::json fields = header_json(header);
  fields.update({{"cut", tree.cut}, {"cut_calls", tree.cut_calls}, {"uncertainty", tree.uncertainty}});
  return fields;
}

Result<TreeReport> read_tree(const TreeOptions& options) {
  CallTree calls(options.input.query.metric, options.direction);
  const Omissions omissions =
      WICK_TRY(read_input(options.input, [&calls](const Profile& profile) { return calls.add(profile); }));
  Tree tree = WICK_TRY(calls.tree(options.shape));
  ReportHeader header{tree.metric, tree.unit, tree.summary, omissions};
  std::string cuts = cuts_text(tree, options.shape);
  return TreeReport{std::move(tree), std::move(header), std::move(cuts)};
}

Result<> run_tree(const TreeOptions& options) {
  const TreeReport report = WICK_TRY(read_tree(options));
  warn_if_empty(options.input, report.tree.summary);
  if (!options.style.json)
    return print(header_text(report.header) + report.cuts + rows_text(report.tree, options));

  nlohmann::json fields = report.json();
  fields["bottom_up"] = options.direction == TreeDirection::kBottomUp;
  nlohmann::json& rows = fields["rows"] = nlohmann::json::array();
  for (const TreeRow& row : report.tree.rows) {
    rows.push_back({{"name", row.name},
                    {"kind", name_of(row.kind)},
                    {"depth", row.depth},
                    {"self", row.self},
                    {"total", row.total},
                    {"cut", row.cut}});
  }
  return print_json(fields);
}

}  // namespace wick
