// The options of `wick record`.
#include <algorithm>
#include <memory>

#include "base/units.h"
#include "cli/common/command.h"
#include "cli/common/trace_arguments.h"
#include "cli/record/record.h"
#include "cli/record/record_arguments.h"

namespace wick {
namespace {

struct RecordArguments {
  RecordOptions options;
  MeasureArguments measures;
  TraceArguments trace;
  std::optional<uint32_t> frequency;
  std::string threshold;
  std::string duration;
  std::string user;
  bool no_attach = false;
};

Result<Action> prepare(RecordArguments given) {
  RecordOptions& options = given.options;
  if (!options.command.empty() && !options.config.targets.pids.empty())
    return fail("give either -p or a command");
  if (!given.user.empty()) {
    if (options.command.empty() && (options.whole_host || !options.config.targets.pids.empty()))
      return fail("--user applies to a command, and none was given", "give a command, or leave --user out");
    options.user = WICK_TRY(find_account(given.user));
  }
  if (!given.duration.empty()) options.duration = WICK_TRY(parse_duration(given.duration));
  options.has_fixed_rate = given.frequency.has_value();
  if (given.frequency) options.config.sampling.frequency = *given.frequency;
  options.has_fixed_threshold = !given.threshold.empty();
  if (options.has_fixed_threshold) given.measures.threshold = given.threshold;
  options.trace = WICK_TRY(given.trace.request());
  if (options.whole_host && !options.trace.is_empty())
    return fail("--heap, --locks and --mpi cannot trace the whole host", "give -p or a command, without -a");
  options.config.jit.attach = !given.no_attach;
  WICK_CHECK(parse_measures(given.measures, options.config));
  return Action([options] { return run_record(options); });
}

}  // namespace

Command record_command() {
  const auto given = std::make_shared<RecordArguments>();
  RecordOptions& options = given->options;
  Command command{
      "record",
      "Record a command, a process or the host",
      {
          {.names = "-F,--frequency",
           .variable = &given->frequency,
           .type = "HZ",
           .help = "Samples per second on each CPU; by default, the rate is lowered on long runs",
           .shown_default = std::to_string(options.config.sampling.frequency),
           .at_most = kMaxFrequency},
          {"-o,--output", &options.output, "FILE", "The profile to write", options.output},
          {"-d,--duration", &given->duration, "DURATION", "Stop after this long, such as 30s"},
          {"--user", &given->user, "USER", "Run the command as this user, and not as root"},
          {"--cpus", &given->measures.cpus, "LIST", "CPUs to sample, such as 0-3,8; auto skips isolated ones",
           "auto"},
          {"--counters", &given->measures.counters, "LIST",
           "Counters from `wick events`, separated by commas, or auto or none", "auto"},
          {"--event", &given->measures.events, "NAME[:PERIOD]",
           "Also take a stack every PERIOD events; may be repeated"},
          {"--threshold", &given->threshold, "DURATION",
           "Record every wait this long or longer, and estimate shorter ones from a sample",
           given->measures.threshold},
          {.names = "--no-off-cpu",
           .variable = &given->measures.no_off_cpu,
           .help = "Do not record waits",
           .excludes = {"--threshold"}},
          {.names = "--no-attach",
           .variable = &given->no_attach,
           .help = "Do not ask JVMs for the names of their compiled methods"},
          {.names = "-p,--pid",
           .variable = &options.config.targets.pids,
           .type = "PID",
           .help = "Running processes, with their descendants",
           .splits_at_commas = true},
          {.names = "-a,--all",
           .variable = &options.whole_host,
           .help = "The whole host",
           .excludes = {"--pid"}},
          {.names = "COMMAND",
           .variable = &options.command,
           .help = "The command to run, after --",
           .takes_the_rest = true},
      },
      [given](const Daemons&) { return prepare(*given); },
      "With no command, -p or -a, it records a new shell until you exit it.",
      Hosts::kRefused,
      {{"Profile a command", "sudo wick record -o make.pb.gz -- make -j8"},
       {"Find what a running process leaks in five minutes", "sudo wick record --heap -p 812 -d 5m"}}};
  const std::vector<Option> traces = given->trace.options();
  command.options.insert(std::ranges::find(command.options, "--threshold", &Option::names), traces.begin(),
                         traces.end());
  return command;
}

}  // namespace wick
