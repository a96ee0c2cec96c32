#include "cli/incidents/common.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/query/times.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/header_text.h"

namespace wick {

std::vector<Option> StallArguments::options(std::string rows_help) {
  opens_folded = true;
  return without(
      after({
          {"--min", &min, "DURATION", "Only stalls this long; by default all, from off_cpu.stall (50ms)"},
          {.names = "--kind",
           .variable = &kind,
           .type = "KIND",
           .help = "Only stalls of this kind",
           .choices = {kStallKindNames.begin(), kStallKindNames.end()}},
          {"--all", &has_parked, "", "Also take parked waits, in which a thread waits for work"},
          {"--stacks", &shows_stacks, "", "Show the stacks, the leaf first"},
          {"-n,--rows", &rows, "N", std::move(rows_help)},
      }),
      {"--metric"});
}

Result<> StallArguments::parse(const Daemons& daemons, uint32_t usual_rows) {
  if (has_parked && query.no_parked) return fail("--all adds parked waits, and --no-parked leaves them out");
  choice = WICK_TRY(parse_stall_choice(min, kind, has_parked, rows.value_or(usual_rows)));
  return InputArguments::parse(daemons);
}

std::vector<Option> without(std::vector<Option> options, std::initializer_list<std::string_view> names) {
  std::erase_if(options, [&](const Option& option) { return std::ranges::count(names, option.names) != 0; });
  return options;
}

TimeCells::TimeCells(const Summary& summary) : end_(format_time(summary.end)) {}

std::string TimeCells::of(WallTime time, int decimals) const {
  const std::string text = format_time(time, decimals);
  const size_t clock = text.find('T') + 1;
  const size_t zone = text.find_first_of("+-Z", clock);
  const bool is_implied = end_.starts_with(text.substr(0, clock)) && end_.ends_with(text.substr(zone));
  return is_implied ? text.substr(clock, zone - clock) : text;
}

std::string source_text(std::string_view file, int64_t line) {
  if (file.empty()) return {};
  return line > 0 ? fmt::format(" {}:{}", file, line) : fmt::format(" {}", file);
}

std::string stack_text(const StallStack& stack, const std::string& indent) {
  const StallStack shown = stack.shown();
  std::string text;
  for (const StallFrame& frame : shown.frames)
    text +=
        indent + "    " + printable(std::string(frame.function) + source_text(frame.file, frame.line)) + "\n";
  return text;
}

void note_folding(const StallStack& stack, bool shows_all, ReportHeader& header) {
  if (shows_all ? stack.shown().frames.size() < stack.frames.size() : stack.is_folded(stack.own_frame))
    header.omissions.folded = stack.level;
}

std::string stalls_header(const ReportHeader& header, const StallTable& table) {
  std::string text = header_text(header);
  for (const std::string& note : table.notes) text += "# " + note + "\n";
  if (table.parked_left_out != 0) {
    text += fmt::format("# parked: left out {} of threads waiting for work; --all lists them\n",
                        counted(table.parked_left_out, "wait"));
  }
  return text;
}

Error explain_none(const StallTable& table, const StallArguments& given) {
  if (table.summary.profiles == 0) return explain_empty(given.input, 0);
  if (table.stall_length.count() == 0 && !table.notes.empty())
    return {"these profiles have no record of stalls"};
  const std::chrono::nanoseconds least = std::max(given.choice.min, table.stall_length);
  const Query& query = given.input.query;
  const bool has_filters = !query.labels.empty() || !(query.focus + query.ignore + query.hide).empty();
  return {fmt::format("no {}stall{} {}", given.kind.empty() ? "" : given.kind + " ",
                      least.count() > 0 ? " of " + format_duration(least) + " or more" : "",
                      has_filters ? "passes the filters" : "was recorded in this range"),
          "for shorter waits, see `wick top --metric off_cpu --no-parked`"};
}

}  // namespace wick
