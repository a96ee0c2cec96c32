// `wick diff`: what changed between two files or two time ranges.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/incidents/turning_point.h"
#include "analysis/query/times.h"
#include "analysis/reports/diff_report.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kMostNamed = 5;

// A slash makes it a path, unless it starts with a time, as now-1d/d..now/d does.
bool is_range(const std::string& word) {
  const size_t dots = word.find("..");
  return dots != std::string::npos && ::access(word.c_str(), F_OK) != 0 &&
         (word.find('/') == std::string::npos ||
          parse_time(word.substr(0, dots), std::chrono::system_clock::now()));
}

struct DiffArguments : RowArguments {
  DiffRequest request;
  bool relative = false;
  std::string scale = "auto";
  std::string mark;
  std::string deploy;

  Result<> parse(const Daemons& daemons) {
    if (request.by == kLabels.time) return fail("diff has no rows by time", "use `wick timeline`");
    request.comparison.scale = relative ? ScaleOption::kShares : WICK_TRY(parse_scale_option(scale));
    WICK_CHECK(check_rows());
    request.rows = rows;
    input.daemons = daemons;
    const WallTime now = std::chrono::system_clock::now();
    if (mark.empty() && deploy.empty()) return choose_sides(now);
    if (std::ranges::any_of(input.paths, is_range))
      return fail("--mark and --deploy choose the ranges themselves",
                  "give their outer ends with --since and --until");
    WICK_CHECK(check_one_source(daemons, input.paths));
    if (!deploy.empty()) query.comms.push_back(deploy);
    input.query = WICK_TRY(parse_query(query, false, now));
    request.base = request.now = input;
    return {};
  }

  // It reads, so it is no part of parse().
  [[nodiscard]] Result<DiffRequest> around_turning_point() const {
    const WallTime now = std::chrono::system_clock::now();
    const TurningPoint point =
        WICK_TRY(mark.empty() ? find_deploy(input, deploy, now) : find_mark(input, mark, now));
    DiffRequest sides = request;
    sides.base.query.range = point.before;
    sides.now.query.range = point.after;
    return sides;
  }

  // The words are two profiles, or else up to two ranges such as 03:00..03:10 and the profiles to cut them
  // from.
  Result<> choose_sides(WallTime now) {
    std::vector<std::string>& words = input.paths;
    std::vector<QueryArguments> ranges;
    for (const std::string& word : words) {
      if (!is_range(word)) continue;
      QueryArguments& range = ranges.emplace_back(query);
      range.since = word.substr(0, word.find(".."));
      range.until = word.substr(range.since.size() + 2);
    }
    std::erase_if(words, is_range);
    WICK_CHECK(check_one_source(input.daemons, words));
    if (!query.since.empty() || !query.until.empty() || (ranges.empty() && words.empty()))
      ranges.push_back(query);

    if (ranges.size() > 2 || (ranges.empty() && words.size() != 2)) {
      return fail(
          "diff compares two profiles or two time ranges",
          "give BASE NEW, or 03:00..03:10 03:10..03:20, or --since to compare with the period before");
    }
    if (std::ranges::count(words, "-") > (ranges.empty() ? 1 : 0))
      return fail("standard input cannot be read twice", "save it to a file first");

    request.base = request.now = input;
    if (ranges.empty()) {
      request.base.paths = {words[0]};
      request.now.paths = {words[1]};
      ranges = {query, query};
    }
    request.base.query = WICK_TRY(parse_query(ranges.front(), words.empty(), now));
    request.now.query = WICK_TRY(parse_query(ranges.back(), words.empty(), now));
    if (ranges.size() == 2) return {};
    if (!request.now.query.range.since)
      return fail("a range without a start has no period before it", "add --since");
    request.base_is_the_stretch_before = true;
    request.base.query.range = {.until = request.now.query.range.since};
    return {};
  }
};

std::string side_text(std::string_view name, const ReportHeader& header) {
  return absl::StrReplaceAll("\n" + header_text(header), {{"\n# ", fmt::format("\n# {} ", name)}}).substr(1);
}

// The files of perf and V8 count as runs, whatever they recorded.
bool has_other_tool(const DiffReport& report) {
  return report.base.summary.spans.empty() || report.now.summary.spans.empty();
}

std::string why_not_scaled(const DiffReport& report) {
  switch (report.table.scaling.reason) {
    case ScaleReason::kRuns:
      if (has_other_tool(report)) {
        return fmt::format(": each file is taken for a whole run; --scale time compares rates over {} and {}",
                           format_duration(report.base_length), format_duration(report.now_length));
      }
      return fmt::format(": both are whole runs of a command, of {} and {}; --scale time compares rates",
                         format_duration(report.base_length), format_duration(report.now_length));
    case ScaleReason::kLevel:
      return fmt::format(": {} is a snapshot, which does not add up over time", printable(report.now.metric));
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
  if (scaling.by == ScaledBy::kRuns)
    return text + "to the same number of " +
           (has_other_tool(report) ? "runs, one for each file\n" : "whole runs of a command\n");
  if (scaling.by == ScaledBy::kTotal) return text + "to the same total\n";
  text += fmt::format("from {} to {} of recorded time\n", format_duration(report.base_length),
                      format_duration(report.now_length));
  if (scaling.reason == ScaleReason::kMixed)
    text += "# only one side is a whole run, or is taken for one; --scale none compares them as they are\n";
  if (scaling.reason == ScaleReason::kUnknown)
    text += "# the profiles do not say whether they are whole runs of a command; if so, give --scale none\n";
  if (std::abs(scaling.contention - 1) >= 0.02) {
    text += fmt::format("# threads waited {} for a CPU, which alone changes every row by {:+.1f}%\n",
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

std::string as_text(const DiffReport& report, const DiffArguments& given) {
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
                  absl::AsciiStrToUpper(given.request.by));
  if (names_functions(given.request.by)) columns.shorten_names();
  for (const DiffRow& row : std::span(table.rows).first(report.shown)) {
    const Style direction = row.delta > 0 ? Style::kRed : Style::kGreen;
    columns.add({amount_cell(row.base, unit), amount_cell(row.now, unit),
                 (row.delta > 0 ? "+" : "") + amount_cell(row.delta, unit), change_cell(row),
                 row.is_significant ? "*" : "-"},
                row.name, row.is_significant ? direction : Style::kPlain);
  }
  return text + cut_rows_line(report.shown, table.rows.size()) + columns.text(given.has_color());
}

Result<> run_diff(const DiffArguments& given) {
  const bool has_point = !given.mark.empty() || !given.deploy.empty();
  const DiffRequest request = has_point ? WICK_TRY(given.around_turning_point()) : given.request;
  const DiffReport report = WICK_TRY(read_diff(request));
  if (report.table.rows.size() == 1 && report.table.rows[0].name == kNoLabelName)
    warn_of_missing_label(given.request.by);
  return given.json ? print_json(diff_json(report, given.request.by)) : print(as_text(report, given));
}

}  // namespace

Command diff_command() {
  const auto given = std::make_shared<DiffArguments>();
  return {
      .name = "diff",
      .description = "Show what changed between two profiles or two time ranges",
      .options = given->after({
          by_option(given->request.by),
          given->rows_option(),
          {"--mark", &given->mark, "TEXT",
           "Compare the ten minutes before and after the latest mark with this text"},
          {.names = "--deploy",
           .variable = &given->deploy,
           .type = "NAME",
           .help = "The same for a program's latest restart with a new build id",
           .excludes = {"--mark"}},
          {"--total", &given->request.comparison.with_callees, "",
           "Compare functions together with what they call"},
          {"--relative", &given->relative, "", "Compare shares of the total, not amounts"},
          {.names = "--scale",
           .variable = &given->scale,
           .type = "HOW",
           .help =
               "Scale the baseline by time, or not at all; auto leaves whole runs of a command as they are",
           .shown_default = "auto",
           .choices = {kScaleOptions.begin(), kScaleOptions.end()},
           .excludes = {"--relative"}},
      }),
      .prepare = parse_then(given, run_diff),
      .footer =
          "The baseline comes first:\n"
          "  wick diff BASE NEW                                  two files or directories\n"
          "  wick diff 02:00..02:30 03:12..03:20 [PROFILE...]    two time ranges\n"
          "  wick diff --since 03:12 --until 03:20 [PROFILE...]  a range and the period before it\n"
          "  wick diff --mark v2.1 [PROFILE...]                  before and after a mark",
      .examples = {{"What changed after a deployment at 14:00", "wick diff 13:30..14:00 14:05..14:35"}}};
}

}  // namespace wick
