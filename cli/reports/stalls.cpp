// `wick stalls`: single long waits and overruns, in time order.
#include "analysis/reports/stalls.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/query/times.h"
#include "base/short_names.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"

namespace wick {
namespace {

constexpr uint32_t kTextRows = 50;
constexpr size_t kFunctionWidth = 60;

struct StallsArguments : InputArguments {
  std::string min;
  std::string kind;
  bool has_parked = false;
  bool shows_stacks = false;
  std::optional<uint32_t> rows;
  StallChoice choice;

  Result<> parse(const Daemons& daemons) {
    if (has_parked && query.no_parked)
      return fail("--all adds parked waits, and --no-parked leaves them out");
    choice = WICK_TRY(parse_stall_choice(min, kind, has_parked, rows.value_or(json ? 0 : kTextRows)));
    return InputArguments::parse(daemons);
  }
};

// As --since takes it. The date and the zone are left out where they are those of `context`.
std::string time_cell(WallTime time, const std::string& context) {
  const std::string text = format_time(time, 3);
  const size_t clock = text.find('T') + 1;
  const size_t zone = text.find_first_of("+-Z", clock);
  const bool is_implied = context.starts_with(text.substr(0, clock)) && context.ends_with(text.substr(zone));
  return is_implied ? text.substr(clock, zone - clock) : text;
}

std::string source_text(std::string_view file, int64_t line) {
  if (file.empty()) return {};
  return line > 0 ? fmt::format(" {}:{}", file, line) : fmt::format(" {}", file);
}

// "app/worker in save db.c:41: disk /var/db/log, woken by kworker/0:1 (77)"
std::string description(const Stall& stall) {
  const StallContext& context = stall.context;
  std::string text = stall.host.empty() ? context.comm : stall.host + " " + context.comm;
  if (!context.thread.empty() && context.thread != context.comm) text += "/" + context.thread;
  if (!stall.stack->frames.empty()) {
    const StallFrame& frame = stall.stack->frames[stall.stack->own_frame];
    text += " in " + shorten_name(frame.function, kFunctionWidth) +
            source_text(frame.file.substr(frame.file.rfind('/') + 1), frame.line);
  }
  const char* separator = ": ";
  const auto add = [&](const std::string& part) {
    if (!part.empty()) text.append(std::exchange(separator, ", ")).append(part);
  };
  if (stall.pause != Pause::kNone) add(stall.pause == Pause::kGc ? "garbage collection" : "safepoint");
  const std::string& subject = context.file.empty() ? context.peer : context.file;
  // Runtimes stop their threads with futexes, and "lock" would send the reader looking for one.
  if (stall.pause == Pause::kNone || context.wait != "lock")
    add(context.wait.empty() || subject.empty() ? context.wait + subject : context.wait + " on " + subject);
  if (!context.waker.empty())
    add("woken by " + context.waker +
        (context.waker_tid != 0 ? fmt::format(" ({})", context.waker_tid) : ""));
  if (!context.preempted_by.empty()) add("behind " + context.preempted_by);
  if (stall.is_parked) add("parked");
  if (stall.end == StallEnd::kOngoing)
    add(stall.kind == StallKind::kRunning ? "still running" : "still waiting");
  if (stall.end == StallEnd::kUnseen) add("end not seen");
  return text;
}

std::string stack_text(const StallStack& stack) {
  std::string text;
  for (const StallFrame& frame : stack.frames)
    text += "    " + printable(std::string(frame.function) + source_text(frame.file, frame.line)) + "\n";
  return text;
}

std::string table_text(const StallTable& table, const StallsArguments& given) {
  if (table.stalls.empty()) return {};
  const std::string last = format_time(table.summary.end);
  const bool is_one_day = time_cell(table.stalls.front().span.first, last).find('T') == std::string::npos;
  const std::chrono::nanoseconds longest = std::ranges::max(table.stalls, {}, [](const Stall& stall) {
                                             return stall.span.length();
                                           }).span.length();
  Columns columns({"START", "LENGTH(ms)", "KIND", "PID", "TID"}, "THREAD, PLACE AND CAUSE");
  for (const Stall& stall : table.stalls) {
    columns.add({time_cell(stall.span.first, is_one_day ? last : ""),
                 amount_cell(stall.span.length().count(), table.unit), std::string(name_of(stall.kind)),
                 std::to_string(stall.pid), std::to_string(stall.tid)},
                description(stall), stall.span.length() == longest ? Style::kRed : Style::kPlain);
  }
  std::string rows = columns.text(given.has_color());
  if (!given.shows_stacks) return rows;
  const std::vector<std::string> lines = absl::StrSplit(rows, '\n');
  std::string text = lines[0] + "\n";
  for (size_t i = 0; i < table.stalls.size(); ++i)
    text += lines[i + 1] + "\n" + stack_text(*table.stalls[i].stack);
  return text;
}

std::string as_text(const Report<StallTable>& report, const StallsArguments& given) {
  const StallTable& table = report.body;
  std::string text = header_text(report.header);
  for (const std::string& note : table.notes) text += "# " + note + "\n";
  if (table.parked_left_out != 0) {
    text += fmt::format("# parked: left out {} of threads waiting for work; --all lists them\n",
                        counted(table.parked_left_out, "wait"));
  }
  const size_t shown = table.stalls.size();
  if (std::cmp_less(shown, table.summary.records)) {
    text += fmt::format("# showing the longest {} of {} stalls; {}\n", shown, table.summary.records,
                        shown < kMostStalls ? fmt::format("-n 0 shows up to {}", kMostStalls)
                                            : "for the others, choose a shorter range or add a filter");
  }
  return text + table_text(table, given);
}

Error explain_none(const StallTable& table, const StallsArguments& given) {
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

Result<> run_stalls(const StallsArguments& given) {
  const Report<StallTable> report = WICK_TRY(read_stalls(given.input, given.choice));
  const StallTable& table = report.body;
  if (table.stalls.empty()) print_error(explain_none(table, given));
  if (!given.json) return print(as_text(report, given));
  if (!given.rows.has_value() && std::cmp_less(table.stalls.size(), table.summary.records)) {
    print_error(
        {fmt::format("only the longest {} of {} stalls are listed", kMostStalls, table.summary.records),
         "choose a shorter range, or add a filter"});
  }
  return print_json(stalls_json(report));
}

}  // namespace

Command stalls_command() {
  const auto given = std::make_shared<StallsArguments>();
  std::vector<Option> options = given->after({
      {"--min", &given->min, "DURATION", "Only stalls this long; by default all, from off_cpu.stall (50ms)"},
      {.names = "--kind",
       .variable = &given->kind,
       .type = "KIND",
       .help = "Only stalls of this kind",
       .choices = {kStallKindNames.begin(), kStallKindNames.end()}},
      {"--all", &given->has_parked, "", "Also list parked waits, in which a thread waits for work"},
      {"--stacks", &given->shows_stacks, "", "Show each stall's whole stack, the leaf first"},
      {"-n,--rows", &given->rows, "N",
       fmt::format("List the longest N; by default {}, and with --json or 0 up to {}", kTextRows,
                   kMostStalls)},
  });
  std::erase_if(options, [](const Option& option) { return option.names == "--metric"; });
  return {
      .name = "stalls",
      .description = "List single stalls, to the millisecond",
      .options = std::move(options),
      .prepare = parse_then(given, run_stalls),
      .footer =
          "A stall is blocked (asleep in the middle of its work), runqueue (ready, and waiting for a CPU) or "
          "running (a thread that normally returns to its idle wait, and did not).",
      .examples = {
          {"What held a service up during an incident",
           "wick stalls --since 03:10 --until 03:15 --comm postgres"},
          {"Where an event loop was stuck on the CPU", "wick stalls --kind running --min 100ms --stacks"}}};
}

}  // namespace wick
