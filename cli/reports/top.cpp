#include "cli/reports/top.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "analysis/reports/side_by_side.h"
#include "base/text.h"
#include "cli/common/columns.h"
#include "cli/common/input.h"
#include "cli/common/lacks_text.h"
#include "cli/common/output.h"
#include "cli/common/report_header.h"

namespace wick {
namespace {

// A table for each metric, all with the same rows.
using Tables = std::vector<TopTable>;

ReportHeader header_of(const TopTable& table, const Omissions& omissions = {}) {
  return {table.metric, table.unit, table.summary, omissions};
}

int64_t user_part(const TopRow& row) {
  return static_cast<int64_t>(static_cast<uint64_t>(row.total) - static_cast<uint64_t>(row.kernel));
}

void add_ratios(const RatioSums& sums, nlohmann::json& fields) {
  for (size_t i = 0; i < kKnownRatios.size(); ++i) {
    if (const std::optional<double> value = sums.value(i)) fields[std::string(kKnownRatios[i].name)] = *value;
  }
}

nlohmann::json as_json(const Tables& tables, const Omissions& omissions, const TopOptions& options) {
  const TopTable& first = tables[0];
  const std::span<const TopTable> others = std::span(tables).subspan(1);
  nlohmann::json rows = rows_json(first);
  for (size_t i = 0; i < first.rows.size(); ++i) {
    const TopRow& row = first.rows[i];
    nlohmann::json& fields = rows[i];
    if (options.splits_kernel) fields.update({{"user", user_part(row)}, {"kernel", row.kernel}});
    for (const TopTable& other : others)
      fields["metrics"][other.metric] = {{"self", other.rows[i].self}, {"total", other.rows[i].total}};
  }
  nlohmann::json fields = header_json(header_of(first, omissions));
  fields["by"] = options.by;
  fields["all_rows"] = first.all_rows;
  fields["rows"] = std::move(rows);
  for (const TopTable& other : others)
    fields["metrics"][other.metric] = {{"unit", other.unit}, {"total", other.summary.total}};
  add_ratios(first.ratios, fields);
  return fields;
}

std::vector<std::string> headings(const Tables& tables, bool splits_kernel) {
  const TopTable& first = tables[0];
  std::vector<std::string> cells{amount_heading("SELF", first.unit), "SELF%",
                                 amount_heading("TOTAL", first.unit), "TOTAL%"};
  if (splits_kernel)
    cells.insert(cells.end(), {amount_heading("USER", first.unit), amount_heading("KERNEL", first.unit)});
  for (const TopTable& other : std::span(tables).subspan(1)) {
    for (const char* const part : {":SELF", ":TOTAL"})
      cells.push_back(amount_heading(other.metric + part, other.unit));
  }
  for (size_t i = 0; i < kKnownRatios.size(); ++i) {
    const Ratio& ratio = kKnownRatios[i];
    if (first.ratios.value(i))
      cells.push_back(absl::AsciiStrToUpper(std::string(ratio.name)) + (ratio.is_share ? "%" : ""));
  }
  return cells;
}

std::vector<std::string> row_cells(const Tables& tables, size_t index, bool splits_kernel) {
  const TopTable& first = tables[0];
  const TopRow& row = first.rows[index];
  std::vector<std::string> cells{
      amount_cell(row.self, first.unit), percent_cell(row.self, first.summary.total),
      amount_cell(row.total, first.unit), percent_cell(row.total, first.summary.total)};
  if (splits_kernel)
    cells.insert(cells.end(), {amount_cell(user_part(row), first.unit), amount_cell(row.kernel, first.unit)});
  for (const TopTable& other : std::span(tables).subspan(1)) {
    for (const int64_t amount : {other.rows[index].self, other.rows[index].total})
      cells.push_back(amount_cell(amount, other.unit));
  }
  for (size_t i = 0; i < kKnownRatios.size(); ++i) {
    if (!first.ratios.value(i)) continue;
    const std::optional<double> value = row.ratios.value(i);
    cells.push_back(value ? fmt::format("{:.2f}", *value * (kKnownRatios[i].is_share ? 100 : 1)) : "-");
  }
  return cells;
}

std::string as_text(const Tables& tables, const Omissions& omissions, const RuntimeLacks& lacks,
                    const TopOptions& options) {
  const TopTable& first = tables[0];
  if (first.summary.profiles == 0) return {};
  std::string text = header_text(header_of(first, omissions));
  for (const TopTable& other : std::span(tables).subspan(1)) text += total_line(header_of(other)) + "\n";
  text += lacks.text();
  Columns columns(headings(tables, options.splits_kernel), absl::AsciiStrToUpper(options.by));
  if (names_functions(options.by)) columns.shorten_names();
  for (size_t i = 0; i < first.rows.size(); ++i) {
    columns.add(row_cells(tables, i, options.splits_kernel), first.rows[i].name,
                heat(percent(first.rows[i].self, first.summary.total)));
  }
  return text + cut_rows_line(first.rows.size(), first.all_rows) + columns.text(options.style.color);
}

Error explain_missing_label(const TopTable& table, const std::string& by) {
  if (!table.other_labels.contains(by)) {
    return {fmt::format("no sample has the label {}", quote(by)),
            "give --by function, line, instruction, module, process, thread, or one of: " +
                printable(absl::StrJoin(table.other_labels, ", "))};
  }
  const std::string_view metric = metric_with_label(by);
  return {fmt::format("no sample of {} has the label {}", printable(table.metric), quote(by)),
          metric.empty() || metric == table.metric ? "" : fmt::format("give --metric {}", metric)};
}

}  // namespace

nlohmann::json rows_json(const TopTable& table) {
  nlohmann::json rows = nlohmann::json::array();
  for (const TopRow& row : table.rows) {
    rows.push_back({{"name", row.name}, {"self", row.self}, {"total", row.total}});
    add_ratios(row.ratios, rows.back());
  }
  return rows;
}

Result<> run_top(const TopOptions& options) {
  std::deque<Top> tops;
  tops.emplace_back(options.input.query.metric, options.by);
  for (const std::string& metric : options.other_metrics) tops.emplace_back(metric, options.by);
  RuntimeLacks lacks;
  const Omissions omissions = WICK_TRY(read_input(options.input, [&](const Profile& profile) -> Result<> {
    lacks.add(profile);
    for (Top& top : tops) WICK_CHECK(top.add(profile));
    return {};
  }));
  Tables tables;
  for (const Top& top : tops) {
    TopTable table = WICK_TRY(top.table(options.order, tops.size() == 1 ? options.rows : 0));
    tables.push_back(std::move(table));
  }
  if (tables.size() > 1) match_rows(tables, options.rows);

  const TopTable& first = tables[0];
  if (first.rows.empty()) {
    warn_if_empty(options.input, first.summary);
  } else if (first.all_rows == 1 && !first.other_labels.empty()) {
    print_error(explain_missing_label(first, label_key(options.by)));
  }
  if (!options.style.json) return print(as_text(tables, omissions, lacks, options));
  nlohmann::json fields = as_json(tables, omissions, options);
  if (!lacks.empty()) fields["jit_lacks"] = lacks.json();
  return print_json(fields);
}

}  // namespace wick
