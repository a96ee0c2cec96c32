// `wick stalls`: single long waits and overruns, in time order.
#include "analysis/reports/stalls.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/query/times.h"
#include "base/short_names.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/incidents/common.h"

namespace wick {
namespace {

constexpr uint32_t kTextRows = 50;
constexpr size_t kFunctionWidth = 60;

struct StallsArguments : StallArguments {
  Result<> parse(const Daemons& daemons) { return StallArguments::parse(daemons, json ? 0 : kTextRows); }
};

// "app/worker in save db.c:41: disk /var/db/log, woken by kworker/0:1 (77)"
std::string description(const Stall& stall) {
  const StallContext& context = stall.context;
  std::string text = stall.host.empty() ? context.comm : stall.host + " " + context.comm;
  if (!context.thread.empty() && context.thread != context.comm) text += "/" + context.thread;
  if (!stall.stack->frames.empty()) {
    const StallFrame frame = stall.stack->shown().own();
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

std::string table_text(const StallTable& table, const StallsArguments& given) {
  if (table.stalls.empty()) return {};
  const std::chrono::nanoseconds longest = std::ranges::max(table.stalls, {}, [](const Stall& stall) {
                                             return stall.span.length();
                                           }).span.length();
  const TimeCells times(table.summary);
  // With a stall of another day, all have their dates.
  const bool is_one_day = times.of(table.stalls.front().span.first, 0).find('T') == std::string::npos;
  Columns columns({"START", "LENGTH(ms)", "KIND", "PID", "TID"}, "THREAD, PLACE AND CAUSE");
  for (const Stall& stall : table.stalls) {
    columns.add({is_one_day ? times.of(stall.span.first, 3) : format_time(stall.span.first, 3),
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
  ReportHeader header = report.header;
  for (const Stall& stall : table.stalls) note_folding(*stall.stack, given.shows_stacks, header);
  std::string text = stalls_header(header, table);
  const size_t shown = table.stalls.size();
  if (std::cmp_less(shown, table.summary.records)) {
    text += fmt::format("# showing the longest {} of {} stalls; {}\n", shown, table.summary.records,
                        shown < kMostStalls ? fmt::format("-n 0 shows up to {}", kMostStalls)
                                            : "for the others, choose a shorter range or add a filter");
  }
  return text + table_text(table, given);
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
  return {
      .name = "stalls",
      .description = "List single stalls, to the millisecond",
      .options = given->options(fmt::format(
          "List the longest N; by default {}, and with --json or 0 up to {}", kTextRows, kMostStalls)),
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
