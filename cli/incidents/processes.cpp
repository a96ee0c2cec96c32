// `wick processes`: starts, exits, kills and deploys.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/incidents/process_events.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/header_text.h"
#include "cli/incidents/common.h"

namespace wick {
namespace {

struct ProcessesArguments : RowArguments {
  ProcessesArguments() { rows = 50; }
  bool has_all = false;
};

// Kills come first, and then the largest.
std::vector<const Process*> choose(const ProcessTable& table, size_t rows) {
  std::vector<const Process*> chosen;
  chosen.reserve(table.processes.size());
  for (const Process& process : table.processes) chosen.push_back(&process);
  std::ranges::stable_sort(chosen, std::greater(), [](const Process* one) {
    return std::tuple(one->is_oom, one->signal != 0, one->peak_rss);
  });
  if (rows != 0 && rows < chosen.size()) chosen.resize(rows);
  std::ranges::stable_sort(chosen, {}, [](const Process* one) { return one->ended.value_or(one->started); });
  return chosen;
}

std::string fate_text(const Process& process) {
  if (!process.is_running) return process.ending_text();
  return "is running, at " + format_size(process.last_rss) +
         (process.memory_limit == 0 ? "" : ", " + process.limit_text());
}

std::string as_text(const Report<ProcessTable>& report, const ProcessesArguments& given) {
  const ProcessTable& table = report.body;
  const TimeCells times(table.summary);
  const auto on = [&](const std::string& host) { return table.has_several_hosts ? host + " " : ""; };
  std::string text = header_text(report.header, false);
  for (const Deploy& deploy : table.deploys) {
    text +=
        printable(fmt::format("# {}: {}{}; compare with `wick diff --deploy {}`", times.of(deploy.started, 0),
                              on(deploy.host), deploy_text(deploy), shell_word(deploy.comm))) +
        "\n";
  }
  for (const Storm& storm : table.storms)
    text += printable(
                fmt::format("# {}: {}{}", times.of(storm.span.first, 0), on(storm.host), storm_text(storm))) +
            "\n";

  const std::vector<const Process*> chosen = choose(table, given.rows);
  Columns columns({"STARTED", "ENDED", "PID", "PPID", "PEAK(MiB)"}, "PROCESS AND FATE");
  for (const Process* one : chosen) {
    columns.add(
        {times.of(one->started, 0), one->ended ? times.of(*one->ended, 3) : "-", std::to_string(one->pid),
         std::to_string(one->ppid), fmt::format("{:.1f}", static_cast<double>(one->peak_rss) / (1 << 20))},
        on(one->host) + one->comm + one->place_text() + " " + fate_text(*one),
        one->signal != 0 ? Style::kRed : Style::kPlain);
  }
  return text + cut_rows_line(chosen.size(), table.processes.size()) + columns.text(given.has_color());
}

Result<> run_processes(const ProcessesArguments& given) {
  const Report<ProcessTable> report = WICK_TRY(read_processes(given.input, given.has_all));
  const ProcessTable& table = report.body;
  if (table.summary.profiles == 0) {
    print_error(explain_empty(given.input, 0));
  } else if (table.without_record > 0) {
    print_error({fmt::format("{} of {} have no record of processes", table.without_record,
                             counted(table.summary.profiles, "profile")),
                 "only recordings of this version of Wick or a later one have it"});
  } else if (table.processes.empty() && table.storms.empty()) {
    print_error(
        {"no selected process started or ended in this range", "--all adds those that ran throughout"});
  }
  return given.json ? print_json(processes_json(report)) : print(as_text(report, given));
}

}  // namespace

Command processes_command() {
  const auto given = std::make_shared<ProcessesArguments>();
  return {
      .name = "processes",
      .description = "List the starts, exits and kills of processes",
      .options = without(given->after({{"--all", &given->has_all, "", "Also list those that ran throughout"},
                                       given->rows_option()}),
                         {"--metric", "--no-parked", "--focus", "--ignore", "--hide"}),
      .prepare = parse_then(given, run_processes),
      .examples = {{"Why a service went away in the night", "wick processes --since 12h --comm java"},
                   {"The size of each process, and of its cgroup", "wick processes --all"}}};
}

}  // namespace wick
