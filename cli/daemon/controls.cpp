// The commands that change what the daemon does: `wick pause`, `resume`, `boost`, `mark` and `reload`.
#include "cli/daemon/controls.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include "analysis/query/times.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/output.h"
#include "cli/common/trace_arguments.h"
#include "control/client.h"
#include "daemon/config/config.h"

namespace wick {
namespace {

struct SteerArguments : DaemonArguments {
  const char* request = nullptr;
  std::string typed_duration;
  bool stop = false;
  uint32_t frequency = 0;  // 0 leaves it to the daemon.
  TraceArguments typed_trace;
  std::vector<int> pids;
  std::string typed_budget;

  std::optional<std::chrono::nanoseconds> duration;  // For a boost, 0 ends it.
  TraceRequest trace;
  std::optional<double> budget;

  Result<> parse(const Daemons& daemons) {
    daemon = daemons[0];
    if (!typed_duration.empty()) duration = WICK_TRY(parse_duration(typed_duration));
    if (stop) duration.emplace(0);
    trace = WICK_TRY(typed_trace.request());
    trace.pids = pids;
    if (trace.is_empty() && (!pids.empty() || !typed_budget.empty()))
      return fail("-p and --budget are for --heap, --locks and --mpi");
    if (stop && !trace.is_empty()) return fail("--stop takes no other option, and ends any trace");
    if (typed_budget.empty()) return {};
    double percent = 0;
    if (!absl::SimpleAtod(absl::StripSuffix(typed_budget, "%"), &percent) || !(percent > 0 && percent <= 1e6))
      return fail("--budget takes a percentage of one CPU, above 0");
    budget = percent / 100;
    return {};
  }
};

struct MarkArguments : DaemonArguments {
  std::vector<std::string> words;
};

nlohmann::json trace_fields(const SteerArguments& given) {
  const TraceRequest& trace = given.trace;
  nlohmann::json fields{{"heap", trace.heap}, {"mpi", trace.mpi}};
  if (trace.locks) fields["lock_threshold_ns"] = trace.locks->count();
  if (!trace.pids.empty()) fields["pids"] = trace.pids;
  if (given.budget) fields["budget"] = *given.budget;
  return fields;
}

Result<> steer(const SteerArguments& given) {
  nlohmann::json request{{"request", given.request}};
  if (given.duration) request["duration_ns"] = given.duration->count();
  if (given.frequency != 0) request["frequency"] = given.frequency;
  const bool traces = !given.trace.is_empty();
  if (traces) request["trace"] = trace_fields(given);
  const nlohmann::json fields = WICK_TRY(given.daemon.ask(request)).fields;
  if (given.json) return print_json(fields);
  const std::string mode = traces ? printable(describe_trace(fields)) : describe_mode(fields);
  return print((mode.empty() ? "sampling as configured" : mode) + "\n");
}

Result<> run_resume(const DaemonArguments& given) { return steer({given, "resume"}); }

Result<> run_mark(const MarkArguments& given) {
  const std::string text = absl::StrJoin(given.words, " ");
  const nlohmann::json fields = WICK_TRY(given.daemon.ask({{"request", "mark"}, {"text", text}})).fields;
  if (given.json) return print_json(fields);
  return print(fmt::format("marked {}: {}\n", time_text(fields.at("time_ns")), printable(text)));
}

Result<> run_reload(const DaemonArguments& given) {
  const ControlReply reply = WICK_TRY(given.daemon.ask({{"request", "reload"}}));
  const std::string config = reply.fields.value("config", "");
  if (given.json) return print_json({{"config", config}});
  return print("reloaded " + (config.empty() ? "the default config" : printable(config)) + "\n");
}

}  // namespace

std::string time_text(const nlohmann::json& nanoseconds) {
  return format_time(WallTime(std::chrono::nanoseconds(nanoseconds.get<int64_t>())));
}

std::string describe_mode(const nlohmann::json& fields) {
  if (fields.value("paused", false)) {
    const nlohmann::json until = fields.value("paused_until_ns", nlohmann::json());
    return "paused until " + (until.is_null() ? "`wick resume`" : time_text(until));
  }
  const uint32_t boost = fields.value("boost_frequency", 0U);
  return boost == 0 ? ""
                    : fmt::format("boosted to {} Hz until {}", boost, time_text(fields.at("boost_until_ns")));
}

std::string describe_trace(const nlohmann::json& fields) {
  const nlohmann::json trace = fields.value("trace", nlohmann::json());
  if (trace.is_null()) return "";
  std::string text = "the " + trace.value("what", "");
  text = trace.value("running", false)
             ? fmt::format("tracing {} until {}, or until that costs over {:g}% of a CPU", text,
                           time_text(trace.at("until_ns")), 100 * trace.value("budget", 0.0))
             : fmt::format("{}, which ended because {}; {}", text, trace.value("end_reason", ""),
                           trace.value("summary", ""));
  for (const nlohmann::json& remark : trace.at("remarks")) text += "; " + remark.get<std::string>();
  return text;
}

Command pause_command() {
  const auto given = std::make_shared<SteerArguments>();
  given->request = "pause";
  return {.name = "pause",
          .description = "Stop sampling until `wick resume`",
          .options = {json_option(given->json),
                      {"-d,--duration", &given->typed_duration, "DURATION",
                       "Resume automatically after this long"}},
          .prepare = parse_then(given, steer),
          .hosts = Hosts::kEach,
          .examples = {{"Stay out of a benchmark's way", "sudo wick pause -d 10m"}}};
}

Command resume_command() {
  return daemon_command("resume", "Start sampling again after a pause", run_resume,
                        {"End a pause early", "sudo wick resume"});
}

Command boost_command() {
  const auto given = std::make_shared<SteerArguments>();
  given->request = "boost";
  std::vector<Option> options{
      json_option(given->json),
      {.names = "-F,--frequency",
       .variable = &given->frequency,
       .type = "HZ",
       .help = "Samples per second on each CPU; 999 by default",
       .at_most = kMaxFrequency},
      {"-d,--duration", &given->typed_duration, "DURATION", "For how long; 1m by default, and at most 1h"},
      {.names = "--stop",
       .variable = &given->stop,
       .help = "End the boost now",
       .excludes = {"--frequency", "--duration"}}};
  std::ranges::copy(given->typed_trace.options(), std::back_inserter(options));
  options.push_back({.names = "-p,--pid",
                     .variable = &given->pids,
                     .type = "PID",
                     .help = "The processes to trace, with their descendants",
                     .splits_at_commas = true});
  options.push_back({"--budget", &given->typed_budget, "PERCENT",
                     "End the trace if it costs more than this share of one CPU", "10%"});
  return {.name = "boost",
          .description = "Sample at a higher rate for a while, or trace some processes",
          .options = std::move(options),
          .prepare = parse_then(given, steer),
          .hosts = Hosts::kEach,
          .examples = {{"Sample at 999 Hz for two minutes", "sudo wick boost -d 2m"},
                       {"Trace a process's waits for locks", "sudo wick boost --locks -p 812"}}};
}

Command mark_command() {
  const auto given = std::make_shared<MarkArguments>();
  return {.name = "mark",
          .description = "Add a timestamped note to the profile, such as a deployment",
          .options = {json_option(given->json),
                      {.names = "TEXT", .variable = &given->words, .help = "The note", .is_required = true}},
          .prepare = parse_then(given, run_mark),
          .hosts = Hosts::kEach,
          .examples = {{"Note a deployment", "sudo wick mark 'deployed v2.3'"}}};
}

Command reload_command() {
  return daemon_command("reload", "Make the daemon reload its configuration", run_reload,
                        {"Apply a change to /etc/wick/wickd.yaml", "sudo wick reload"});
}

}  // namespace wick
