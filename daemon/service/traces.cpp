#include "daemon/service/traces.h"

#include <spdlog/spdlog.h>

#include "daemon/recorder/recorder.h"
#include "daemon/trace/tracer.h"
#include "profile/history.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr double kUsualBudget = 0.1;
constexpr auto kBetweenChecks = 100ms;
constexpr auto kLargestDebt = 250ms;  // So that a burst does not end a trace.

}  // namespace

Result<> Traces::begin(const nlohmann::json& fields, const std::vector<pid_t>& targets, nanoseconds length,
                       const std::function<void()>& attached) {
  if (recorder_.tracer() != nullptr)
    return fail("wickd is tracing the " + trace_->request.text(), "wait, or run `wick boost --stop`", EBUSY);
  Trace trace{.request = {.heap = fields.value("heap", false),
                          .mpi = fields.value("mpi", false),
                          .pids = fields.value("pids", targets)},
              .budget = fields.value("budget", kUsualBudget)};
  if (fields.contains("lock_threshold_ns"))
    trace.request.locks.emplace(fields.at("lock_threshold_ns").get<int64_t>());
  if (trace.request.is_empty())
    return fail_invalid("there is nothing to trace", "give --heap, --locks or --mpi");
  if (trace.request.pids.empty()) return fail_invalid("a trace cannot cover the whole host", "give -p PID");
  if (trace.request.locks.value_or(0ns) < 0ns || !(trace.budget > 0))
    return fail_invalid("the threshold or the budget of the trace is too low", "give a budget above 0");
  WICK_CHECK(recorder_.begin_trace(trace.request, attached));
  trace.checked = loop_.now();
  trace.deadline = trace.checked + length;
  trace_ = std::move(trace);
  mark("tracing the " + trace_->request.text());
  next_check_.set(kBetweenChecks, [this] { check(); });
  return {};
}

void Traces::mark(const std::string& text) {
  spdlog::info("{}", text);
  recorder_.mark(text);
}

void Traces::check() {
  next_check_.set(kBetweenChecks, [this] { check(); });
  Trace& trace = *trace_;
  const auto now = loop_.now();
  const nanoseconds before = std::exchange(trace.cost, recorder_.tracer()->cost()).probes;
  trace.debt += trace.cost.probes - before - (now - std::exchange(trace.checked, now)) * trace.budget;
  trace.debt = std::max(trace.debt, {});
  if (trace.debt > kLargestDebt) {
    end(fmt::format("it cost more than its budget, {:g}% of a CPU", 100 * trace.budget));
  } else if (now >= trace.deadline) {
    end("its time was up");
  } else if (!recorder_.tracer()->has_processes()) {
    end("its processes exited");
  }
}

void Traces::end(const std::string& reason, std::function<void()> done) {
  if (recorder_.tracer() == nullptr) return done();
  waiting_for_end_.push_back(std::move(done));
  if (!next_check_.is_set()) return;
  next_check_.cancel();
  recorder_.end_trace([this, reason](const TraceCost& cost) {
    trace_->cost = cost;
    trace_->end_reason = reason;
    for (const std::string& remark : cost.remarks) spdlog::warn("{}", remark);
    mark(fmt::format("{}{} ended: {}; {}", kEndOfTraceMark, trace_->request.text(), reason, cost.text()));
    for (const auto& waiting : std::exchange(waiting_for_end_, {})) waiting();
  });
}

nlohmann::json Traces::fields() const {
  if (!trace_) return nullptr;
  const Tracer* running = recorder_.tracer();
  const TraceCost cost = running != nullptr ? running->cost() : trace_->cost;
  return {{"what", trace_->request.text()},
          {"running", running != nullptr},
          {"until_ns", WallClock::really_at(trace_->deadline).time_since_epoch().count()},
          {"budget", trace_->budget},
          {"end_reason", trace_->end_reason},
          {"hits", cost.hits},
          {"cost_ns", cost.probes.count()},
          {"cpu_ns", cost.cpu.count()},
          {"summary", cost.text()},
          {"remarks", cost.remarks}};
}

}  // namespace wick
