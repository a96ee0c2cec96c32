// The daemon's traces, which `wick boost` asks for. One ends when its time is up, when its processes have
// gone, or when it costs more than its budget.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/event_loop.h"
#include "base/result.h"
#include "daemon/trace/request.h"

namespace wick {

class Recorder;

class Traces {
 public:
  Traces(EventLoop& loop, Recorder& recorder) : loop_(loop), recorder_(recorder) {}

  // `fields` is the `trace` of a boost request. Without pids of its own, it is for `targets`.
  Result<> begin(const nlohmann::json& fields, const std::vector<pid_t>& targets,
                 std::chrono::nanoseconds length, const std::function<void()>& attached);

  // `done` follows once the window has all of the trace, or at once if there is none.
  void end(const std::string& reason, std::function<void()> done = [] {});

  // The present or the last trace, or null.
  [[nodiscard]] nlohmann::json fields() const;

 private:
  struct Trace {
    TraceRequest request;
    double budget = 0;  // Of one CPU.
    EventLoop::Clock::time_point deadline;
    EventLoop::Clock::time_point checked;
    std::chrono::duration<double> debt{};
    TraceCost cost;
    std::string end_reason;
  };

  void check();
  void mark(const std::string& text);

  EventLoop& loop_;
  Recorder& recorder_;
  std::optional<Trace> trace_;
  Timer next_check_{loop_};
  std::vector<std::function<void()>> waiting_for_end_;
};

}  // namespace wick
