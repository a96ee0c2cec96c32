#include "cli/reports/diff.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/query/names.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/report_header.h"

namespace wick {
namespace {

constexpr size_t kMostNamed = 5;

// A side without samples can be compared, and one without profiles cannot.
Result<ReportHeader> read_side(const Input& input, bool is_base, DiffSide& side,
                               const DiffObserver& observe) {
  const Omissions omissions = WICK_TRY(read_input(input, [&](const Profile& profile) -> Result<> {
    WICK_CHECK(side.add(profile));
    return observe ? observe(is_base, side.metric().name(), profile) : Result<>();
  }));
  if (side.summary().records == 0 && side.metric().check_found()) {
    Error error = explain_empty(input, side.summary().profiles);
    error.message = fmt::format("{}: {}", is_base ? "baseline" : "new", error.message);
    if (side.summary().profiles == 0) return Failure(std::move(error));
    input.warn(error);
  }
  return ReportHeader{side.metric().name(), side.metric().unit(), side.summary(), omissions};
}

// The heaviest first.
std::vector<std::string> names_with(Presence presence, const DiffTable& table) {
  std::vector<const DiffRow*> rows;
  for (const DiffRow& row : table.rows) {
    if (row.presence == presence) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater(), &DiffRow::total);
  std::vector<std::string> names(rows.size());
  std::ranges::transform(rows, names.begin(), &DiffRow::name);
  return names;
}

nlohmann::json row_json(const DiffRow& row) {
  return {{"base", row.base}, {"new", row.now}, {"delta", row.delta}, {"significant", row.is_significant}};
}

std::string side_text(std::string_view name, const ReportHeader& header) {
  return absl::StrReplaceAll("\n" + header_text(header), {{"\n# ", fmt::format("\n# {} ", name)}}).substr(1);
}

std::string why_not_scaled(const DiffReport& report) {
  switch (report.table.scaling.reason) {
    case ScaleReason::kRuns:
      return fmt::format(": both are whole runs of a command, of {} and {}; --scale time compares rates",
                         format_duration(report.base_length), format_duration(report.now_length));
    case ScaleReason::kLevel:
      return fmt::format(": {} is a level, which does not add up over time", printable(report.now.metric));
    case ScaleReason::kNoDuration:
      return ": a side has no duration";
    default:
      return {};
  }
}

std::string scaling_text(const DiffReport& report) {
  const Scaling& scaling = report.table.scaling;
  if (scaling.by == ScaledBy::kNone) return "# BASE is not scaled" + why_not_scaled(report) + "\n";
  std::string text = fmt::format("# BASE is scaled by {:.4g}, ", scaling.factor);
  if (scaling.by == ScaledBy::kRuns) return text + "to the same number of whole runs of a command\n";
  if (scaling.by == ScaledBy::kTotal) return text + "to the same total\n";
  text += fmt::format("from {} to {} of recorded time\n", format_duration(report.base_length),
                      format_duration(report.now_length));
  if (scaling.reason == ScaleReason::kMixed)
    text += "# only one side is a whole run of a command; --scale none compares them as they are\n";
  if (scaling.reason == ScaleReason::kUnknown)
    text += "# the profiles do not say whether they are whole runs of a command; if so, give --scale none\n";
  if (std::abs(scaling.contention - 1) >= 0.02) {
    text += fmt::format("# waiting {} for a CPU explains {:+.1f}% of every row\n",
                        scaling.contention < 1 ? "longer" : "less", 100 * (scaling.contention - 1));
  }
  return text;
}

std::string presence_line(std::string_view heading, const std::vector<std::string>& names) {
  if (names.empty()) return {};
  std::string text = fmt::format("# {}:", heading);
  for (size_t i = 0; i < std::min(names.size(), kMostNamed); ++i)
    text += (i == 0 ? " " : ", ") + printable(names[i]);
  if (names.size() > kMostNamed) text += fmt::format(" and {} more", names.size() - kMostNamed);
  return text + "\n";
}

std::string change_cell(const DiffRow& row) {
  if (row.presence != Presence::kBoth) return row.presence == Presence::kAppeared ? "new" : "gone";
  return row.base == 0 ? "-" : fmt::format("{:+.1f}", percent(row.delta, row.base));
}

std::string as_text(const DiffReport& report, const DiffOptions& options) {
  const DiffTable& table = report.table;
  const std::string& unit = report.now.unit;
  std::string text = side_text("base:", report.base) + side_text("new: ", report.now) + scaling_text(report);
  text += fmt::format("# total: {} to {}{}\n", amount_text(table.sum.base, unit),
                      amount_text(table.sum.now, unit),
                      table.sum.base == 0 ? "" : " (" + change_cell(table.sum) + "%)");
  text += presence_line("only in new", names_with(Presence::kAppeared, table));
  text += presence_line("only in base", names_with(Presence::kVanished, table));
  const auto marked = std::ranges::count(table.rows, true, &DiffRow::is_significant);
  text += marked == 0 ? "# no row changed by more than noise\n"
                      : fmt::format("# * marks a change beyond noise: {} in all\n", marked);

  Columns columns({amount_heading("BASE", unit), amount_heading("NEW", unit), amount_heading("DELTA", unit),
                   "CHANGE%", "REAL"},
                  absl::AsciiStrToUpper(options.by));
  if (names_functions(options.by)) columns.shorten_names();
  for (const DiffRow& row : std::span(table.rows).first(report.shown)) {
    const Style direction = row.delta > 0 ? Style::kRed : Style::kGreen;
    columns.add({amount_cell(row.base, unit), amount_cell(row.now, unit),
                 (row.delta > 0 ? "+" : "") + amount_cell(row.delta, unit), change_cell(row),
                 row.is_significant ? "*" : "-"},
                row.name, row.is_significant ? direction : Style::kPlain);
  }
  return text + cut_rows_line(report.shown, table.rows.size()) + columns.text(options.style.color);
}

}  // namespace

Result<DiffReport> read_diff(const DiffOptions& options, const DiffObserver& observe) {
  DiffReport report;
  DiffSide now(options.inputs.now.query.metric, options.by);
  report.now = WICK_TRY(read_side(options.inputs.now, false, now, observe));

  Input input = options.inputs.base;
  if (options.inputs.base_is_the_stretch_before) {
    const TimeRange& range = options.inputs.now.query.range;
    const auto end = range.until.value_or(std::chrono::ceil<std::chrono::seconds>(now.summary().end));
    input.query.range.since = *range.since - std::max(end - *range.since, std::chrono::seconds(1));
  }
  DiffSide base(now.metric().name(), options.by);
  report.base = WICK_TRY(read_side(input, true, base, observe));
  report.base_length = base.recorded();
  report.now_length = now.recorded();
  report.table = WICK_TRY(compare(base, now, options.comparison));
  const size_t all = report.table.rows.size();
  report.shown = options.rows == 0 ? all : std::min(options.rows, all);
  return report;
}

nlohmann::json diff_json(const DiffReport& report, const std::string& by) {
  const DiffTable& table = report.table;
  nlohmann::json rows = nlohmann::json::array();
  for (const DiffRow& row : std::span(table.rows).first(report.shown)) {
    rows.push_back(row_json(row));
    rows.back()["name"] = row.name;
    rows.back()["presence"] = std::array{"both", "new", "vanished"}[static_cast<size_t>(row.presence)];
  }
  nlohmann::json fields{
      {"metric", report.now.metric},
      {"unit", report.now.unit},
      {"by", by},
      {"base", header_json(report.base)},
      {"new", header_json(report.now)},
      {"scaled_by", std::array{"duration", "total", "none", "runs"}[static_cast<size_t>(table.scaling.by)]},
      {"scale_reason", std::array{"asked", "stretches", "mixed", "unknown", "runs", "level",
                                  "no_duration"}[static_cast<size_t>(table.scaling.reason)]},
      {"scale", table.scaling.factor},
      {"contention", table.scaling.contention},
      {"sum", row_json(table.sum)},
      {"all_rows", table.rows.size()},
      {"rows", std::move(rows)},
      {"appeared", names_with(Presence::kAppeared, table)},
      {"vanished", names_with(Presence::kVanished, table)}};
  fields["base"]["recorded_ns"] = report.base_length.count();
  fields["new"]["recorded_ns"] = report.now_length.count();
  return fields;
}

Result<> run_diff(const DiffOptions& options) {
  const DiffReport report = WICK_TRY(read_diff(options));
  if (report.table.rows.size() == 1 && report.table.rows[0].name == kNoLabelName)
    warn_of_missing_label(options.by);
  return options.style.json ? print_json(diff_json(report, options.by)) : print(as_text(report, options));
}

}  // namespace wick
