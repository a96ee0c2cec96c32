#include "cli/daemon/controls.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/output.h"
#include "cli/common/times.h"
#include "control/client.h"

namespace wick {
namespace {

std::string time_text(const nlohmann::json& nanoseconds) {
  return format_time(WallTime(std::chrono::nanoseconds(nanoseconds.get<int64_t>())));
}

nlohmann::json trace_fields(const SteerOptions& options) {
  const TraceRequest& trace = options.trace;
  nlohmann::json fields{{"heap", trace.heap}, {"mpi", trace.mpi}};
  if (trace.locks) fields["lock_threshold_ns"] = trace.locks->count();
  if (!trace.pids.empty()) fields["pids"] = trace.pids;
  if (options.trace_budget) fields["budget"] = *options.trace_budget;
  return fields;
}

Result<> steer(const char* name, const SteerOptions& options) {
  nlohmann::json request{{"request", name}};
  if (options.duration) request["duration_ns"] = options.duration->count();
  if (options.frequency != 0) request["frequency"] = options.frequency;
  const bool traces = !options.trace.is_empty();
  if (traces) request["trace"] = trace_fields(options);
  const nlohmann::json fields = WICK_TRY(options.control.daemon.ask(request)).fields;
  if (traces && !fields.contains("trace"))
    return fail("this wickd cannot trace, and has only raised its rate", "restart it");
  if (options.control.json) return print_json(fields);
  const std::string mode = traces ? printable(describe_trace(fields)) : describe_mode(fields);
  return print((mode.empty() ? "sampling as configured" : mode) + "\n");
}

}  // namespace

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
             : fmt::format("{}, which ended since {}; {}", text, trace.value("end_reason", ""),
                           trace.value("summary", ""));
  for (const nlohmann::json& remark : trace.at("remarks")) text += "; " + remark.get<std::string>();
  return text;
}

Result<> run_pause(const SteerOptions& options) { return steer("pause", options); }
Result<> run_resume(const SteerOptions& options) { return steer("resume", options); }
Result<> run_boost(const SteerOptions& options) { return steer("boost", options); }

Result<> run_mark(const SteerOptions& options) {
  const nlohmann::json fields =
      WICK_TRY(options.control.daemon.ask({{"request", "mark"}, {"text", options.text}})).fields;
  if (options.control.json) return print_json(fields);
  return print(fmt::format("marked {}: {}\n", time_text(fields.at("time_ns")), printable(options.text)));
}

}  // namespace wick
