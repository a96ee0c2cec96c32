// `wick top`: the heaviest rows, self and total.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "analysis/reports/report_json.h"
#include "analysis/reports/runtime_lacks.h"
#include "base/text.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kMostMetrics = 16;

struct TopArguments : RowArguments {
  std::string by = "function";
  std::string sort = "self";
  bool splits_kernel = false;
  std::vector<std::string> metrics;  // The query's, and those shown beside it.

  Result<> parse(const Daemons& daemons) {
    WICK_CHECK(RowArguments::parse(daemons));
    metrics = absl::StrSplit(query.metric, ',', absl::SkipEmpty());
    if (metrics.size() > kMostMetrics) return fail("--metric takes at most " + std::to_string(kMostMetrics));
    if (metrics.empty()) metrics = {query.metric};
    if (label_key(by) == kLabels.time && std::ranges::any_of(metrics, is_gauge))
      return fail("a size cannot be divided by time", "use `wick timeline` with this metric");
    input.query.metric = metrics[0];
    return {};
  }
};

// A table for each metric, all with the same rows.
using Tables = std::vector<TopTable>;

void add_stall_headings(const TopTable& table, const std::string& prefix, std::vector<std::string>& cells) {
  if (table.stalls == 0) return;
  cells.insert(cells.end(), {prefix + "STALLS", prefix + "P99(ms)", prefix + "LONGEST(ms)"});
}

void add_stall_cells(const TopTable& table, size_t index, std::vector<std::string>& cells) {
  if (table.stalls == 0) return;
  const StallFigures& stalls = table.rows[index].stalls;
  for (const std::string& cell : {std::to_string(stalls.count), amount_cell(stalls.p99.count(), table.unit),
                                  amount_cell(stalls.longest.count(), table.unit)})
    cells.push_back(stalls.count == 0 ? "-" : cell);
}

std::string stalls_line(const Tables& tables) {
  if (std::ranges::none_of(tables, &TopTable::stalls)) return {};
  return "# STALLS, P99 and LONGEST are of the stalls in TOTAL, not of shorter waits; `wick stalls` lists "
         "them\n";
}

std::vector<std::string> headings(const Tables& tables, bool splits_kernel) {
  const TopTable& first = tables[0];
  std::vector<std::string> cells{amount_heading("SELF", first.unit), "SELF%",
                                 amount_heading("TOTAL", first.unit), "TOTAL%"};
  if (splits_kernel)
    cells.insert(cells.end(), {amount_heading("USER", first.unit), amount_heading("KERNEL", first.unit)});
  add_stall_headings(first, "", cells);
  for (const TopTable& other : std::span(tables).subspan(1)) {
    for (const char* const part : {":SELF", ":TOTAL"})
      cells.push_back(amount_heading(other.metric + part, other.unit));
    add_stall_headings(other, other.metric + ":", cells);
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
    cells.insert(cells.end(), {amount_cell(row.user(), first.unit), amount_cell(row.kernel, first.unit)});
  add_stall_cells(first, index, cells);
  for (const TopTable& other : std::span(tables).subspan(1)) {
    for (const int64_t amount : {other.rows[index].self, other.rows[index].total})
      cells.push_back(amount_cell(amount, other.unit));
    add_stall_cells(other, index, cells);
  }
  for (size_t i = 0; i < kKnownRatios.size(); ++i) {
    if (!first.ratios.value(i)) continue;
    const std::optional<double> value = row.ratios.value(i);
    cells.push_back(value ? fmt::format("{:.2f}", *value * (kKnownRatios[i].is_share ? 100 : 1)) : "-");
  }
  return cells;
}

std::string as_text(const Tables& tables, const Omissions& omissions, const RuntimeLacks& lacks,
                    const TopArguments& given) {
  const TopTable& first = tables[0];
  if (first.summary.profiles == 0) return {};
  std::string text = header_text(header_of_all(tables, omissions));
  for (const TopTable& other : std::span(tables).subspan(1)) text += total_line(header_of(other, {})) + "\n";
  text += lacks.text() + stalls_line(tables);
  Columns columns(headings(tables, given.splits_kernel), absl::AsciiStrToUpper(given.by));
  if (names_functions(given.by)) columns.shorten_names();
  for (size_t i = 0; i < first.rows.size(); ++i) {
    columns.add(row_cells(tables, i, given.splits_kernel), first.rows[i].name,
                heat(percent(first.rows[i].self, first.summary.total)));
  }
  return text + cut_rows_line(first.rows.size(), first.all_rows) + columns.text(given.has_color());
}

Error explain_missing_label(const TopTable& table, const std::string& by) {
  if (!table.other_labels.contains(by)) {
    return {fmt::format("no sample has the label {}", quote(by)),
            "give --by function, line, instruction, module, process, thread, or one of: " +
                printable(absl::StrJoin(table.other_labels, ", "))};
  }
  const std::string_view metric = label_spec(by).column;
  return {fmt::format("no sample of {} has the label {}", printable(table.metric), quote(by)),
          metric.empty() || metric == table.metric ? "" : fmt::format("give --metric {}", metric)};
}

Result<> run_top(const TopArguments& given) {
  std::deque<Top> tops;
  for (const std::string& metric : given.metrics) tops.emplace_back(metric, given.by);
  RuntimeLacks lacks;
  Input input = given.input;
  std::vector<std::optional<Needs>> needs;
  needs.reserve(tops.size());
  for (Top& top : tops) needs.push_back(top.needs());
  input.needs = joined_needs(needs);
  const Omissions omissions = WICK_TRY(read_input(input, [&](const Profile& profile) -> Result<> {
    lacks.add(profile);
    for (Top& top : tops) WICK_CHECK(top.add(profile));
    return {};
  }));
  const TopOrder order = given.sort == "total" ? TopOrder::kTotal : TopOrder::kSelf;
  Tables tables;
  for (const Top& top : tops) tables.push_back(WICK_TRY(top.table(order, tops.size() == 1 ? given.rows : 0)));
  if (tables.size() > 1) match_rows(tables, given.rows);

  const TopTable& first = tables[0];
  if (first.rows.empty()) {
    warn_if_empty(given.input, first.summary);
  } else if (first.all_rows == 1 && !first.other_labels.empty()) {
    print_error(explain_missing_label(first, label_key(given.by)));
  }
  if (!given.json) return print(as_text(tables, omissions, lacks, given));
  nlohmann::json fields = top_json(tables, omissions, given.by, given.splits_kernel);
  if (!lacks.empty()) fields["jit_lacks"] = lacks.json();
  return print_json(fields);
}

}  // namespace

Command top_command() {
  const auto given = std::make_shared<TopArguments>();
  return {.name = "top",
          .description = "Show the functions, processes or labels that take the most time",
          .options = given->after({
              by_option(given->by),
              given->rows_option(),
              {"--sort", &given->sort, "COLUMN", "The column to sort by", given->sort, {"self", "total"}},
              {"--user-kernel", &given->splits_kernel, "", "Split each row's total into user and kernel"},
          }),
          .prepare = parse_then(given, run_top),
          .footer =
              "Give --metric several names, as in cpu,blocked, to see them side by side. For waiting "
              "time, each row also gets the count, the 99th percentile and the longest of its stalls.",
          .examples = {{"What a service spent CPU on during an incident",
                        "wick top --since 03:10 --until 03:15 --comm postgres"},
                       {"What threads waited for in the last five minutes",
                        "wick top --metric blocked --no-parked --by wait"}}};
}

}  // namespace wick
