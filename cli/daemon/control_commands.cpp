// The options of the commands that control the daemon or look at the host.
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <memory>

#include "base/units.h"
#include "cli/commands.h"
#include "cli/common/trace_arguments.h"
#include "cli/daemon/controls.h"
#include "cli/daemon/doctor.h"
#include "cli/daemon/events.h"
#include "cli/daemon/keep.h"
#include "cli/daemon/list.h"
#include "cli/daemon/pull.h"
#include "cli/daemon/reload.h"
#include "cli/daemon/rotate.h"
#include "cli/daemon/status.h"
#include "cli/remote/ssh.h"
#include "daemon/config/config.h"

namespace wick {
namespace {

Command plain_command(std::string name, std::string description, Result<> (*run)(const ControlOptions&)) {
  const auto json = std::make_shared<bool>();
  return {std::move(name), std::move(description), {json_option(*json)}, [run, json](const Daemons& daemons) {
            return action_of(run, ControlOptions{daemons[0], *json});
          }};
}

struct SteerArguments {
  SteerOptions options;
  std::string duration;
  std::vector<std::string> words;
  bool stop = false;
  TraceArguments trace;
  std::vector<int> pids;
  std::string budget;
};

Result<> parse_trace(const SteerArguments& given, SteerOptions& options) {
  options.trace = WICK_TRY(given.trace.request());
  options.trace.pids = given.pids;
  if (options.trace.is_empty() && (!given.pids.empty() || !given.budget.empty()))
    return fail("-p and --budget are for --heap, --locks and --mpi");
  if (given.stop && !options.trace.is_empty())
    return fail("--stop takes no other option, and ends any trace");
  if (given.budget.empty()) return {};
  double percent = 0;
  if (!absl::SimpleAtod(absl::StripSuffix(given.budget, "%"), &percent) || !(percent > 0 && percent <= 1e6))
    return fail("--budget takes a percentage of one CPU, above 0");
  options.trace_budget = percent / 100;
  return {};
}

std::vector<Command> steering_commands() {
  const auto given = std::make_shared<SteerArguments>();
  const auto prepare = [given](Result<> (*run)(const SteerOptions&)) {
    return [given, run](const Daemons& daemons) -> Result<Action> {
      SteerOptions options = given->options;
      options.control.daemon = daemons[0];
      options.text = absl::StrJoin(given->words, " ");
      if (!given->duration.empty()) options.duration = WICK_TRY(parse_duration(given->duration));
      if (given->stop) options.duration.emplace(0);
      WICK_CHECK(parse_trace(*given, options));
      return action_of(run, options);
    };
  };
  const Option json = json_option(given->options.control.json);
  std::vector<Command> commands{
      {"pause",
       "Stop sampling, and record that",
       {json, {"-d,--duration", &given->duration, "DURATION", "Resume by itself after this long"}},
       prepare(run_pause)},
      {"resume", "Sample again after a pause", {json}, prepare(run_resume)},
      {"mark",
       "Put a note into the profile, such as a deployment",
       {json, {.names = "TEXT", .variable = &given->words, .help = "The note", .is_required = true}},
       prepare(run_mark)},
      {"boost",
       "Sample at a higher rate for a while, or trace some processes",
       {json,
        {.names = "-F,--frequency",
         .variable = &given->options.frequency,
         .type = "HZ",
         .help = "Samples a second on each CPU; 999 unless told",
         .at_most = kMaxFrequency},
        {"-d,--duration", &given->duration, "DURATION",
         "For how long; a minute unless told, an hour at most"},
        {.names = "--stop",
         .variable = &given->stop,
         .help = "End the boost now",
         .excludes = {"--frequency", "--duration"}}},
       prepare(run_boost)},
  };
  std::vector<Option>& boost = commands.back().options;
  std::ranges::copy(given->trace.options(), std::back_inserter(boost));
  boost.push_back({.names = "-p,--pid",
                   .variable = &given->pids,
                   .type = "PID",
                   .help = "The processes to trace, with their descendants",
                   .splits_at_commas = true});
  boost.push_back(
      {"--budget", &given->budget, "PERCENT", "End the trace if it costs more of one CPU", "10%"});
  return commands;
}

Command keep_command() {
  struct Arguments : KeepArguments {
    std::vector<std::string> words;
    bool json = false;
  };
  const auto given = std::make_shared<Arguments>();
  return {"keep",
          "Protect a time range from merging and deletion",
          {{"--since", &given->since, "TIME", "Such as 10m, 14:03, yesterday or 2026-01-02T15:04:05Z"},
           {"--until", &given->until, "TIME", "Now unless told; +2h is two hours from now"},
           {"--list", &given->list, "", "List the kept ranges, as with no option"},
           {"--release", &given->release, "ID", "Stop keeping a range"},
           {"NOTE", &given->words, "", "Why it is kept"},
           json_option(given->json)},
          [given](const Daemons& daemons) -> Result<Action> {
            given->note = absl::StrJoin(given->words, " ");
            return action_of(run_keep, WICK_TRY(parse_keep(*given, {daemons[0], given->json},
                                                           std::chrono::system_clock::now())));
          }};
}

Command pull_command() {
  const auto given = std::make_shared<PullOptions>();
  return {"pull",
          "Copy the daemon's new profiles into a folder",
          {{.names = "FOLDER", .variable = &given->folder, .help = "Made if need be", .is_required = true},
           {"--move", &given->move, "", "Remove each original once its copy is safe, unless it is kept"},
           json_option(given->control.json)},
          [given](const Daemons& daemons) -> Result<Action> {
            if (given->folder.empty()) return fail("FOLDER is empty");
            PullOptions options = *given;
            options.control.daemon = daemons[0];
            if (const DaemonAddress& address = daemons[0].address(); address.is_among_others)
              options.folder += "/" + absl::StrReplaceAll(address.host, {{"/", "_"}});
            return action_of(run_pull, std::move(options));
          }};
}

// For a command that looks at the machine itself. Empty words are left out.
Action here_or_there(const DaemonLink& daemon, Action here, std::vector<std::string> words) {
  if (!daemon.address().is_remote()) return here;
  std::erase(words, "");
  return [address = daemon.address(), words] { return run_remotely(address, words); };
}

Command events_command() {
  const auto given = std::make_shared<EventsOptions>();
  return {"events",
          "List the counters and events that this machine offers",
          {{"--all", &given->all, "", "Add libpfm4's events for this CPU model"}, json_option(given->json)},
          [given](const Daemons& daemons) {
            return here_or_there(daemons[0], action_of(run_events, *given),
                                 {"events", given->all ? "--all" : "", given->json ? "--json" : ""});
          }};
}

Command doctor_command() {
  const auto json = std::make_shared<bool>();
  return {"doctor",
          "Check the host and the daemon, and make a trial recording",
          {json_option(*json)},
          [json](const Daemons& daemons) {
            return here_or_there(
                daemons[0], [options = ControlOptions{daemons[0], *json}] { return run_doctor(options); },
                {"doctor", *json ? "--json" : ""});
          }};
}

}  // namespace

std::vector<Command> control_commands() {
  std::vector<Command> commands = {
      events_command(),
      doctor_command(),
      plain_command("status", "Show what the daemon samples, loses and costs", run_status),
      plain_command("list", "List the profiles that the daemon has stored", run_list),
      plain_command("rotate", "Store the open window now", run_rotate),
      plain_command("reload", "Make the daemon read its config again", run_reload),
  };
  for (Command& command : steering_commands()) commands.push_back(std::move(command));
  commands.push_back(keep_command());
  commands.push_back(pull_command());
  for (Command& command : commands) command.hosts = Hosts::kEach;
  return commands;
}

}  // namespace wick
