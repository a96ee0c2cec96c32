// The requests with which a user steers the recording: pause, resume, boost and mark.
#pragma once

#include "base/event_loop.h"
#include "daemon/config/config.h"
#include "daemon/control/server.h"
#include "daemon/service/traces.h"

namespace wick {

class Controls {
 public:
  Controls(EventLoop& loop, ControlServer& server, Recorder& recorder, const Config& config);

  // What `status` and the replies to these requests say about a pause, a boost and a trace.
  [[nodiscard]] nlohmann::json fields() const;

  [[nodiscard]] Traces& traces() { return traces_; }

 private:
  using Request = const nlohmann::json&;
  using Respond = const ControlServer::Respond&;

  Result<> pause(Request request);
  Result<> boost(Request request, Respond respond);
  void mark(Request request, Respond respond);
  void set_paused(bool is_paused);
  void set_boost(uint32_t frequency);
  void reply(const Result<>& outcome, Respond respond);

  EventLoop& loop_;
  Recorder& recorder_;
  const Config& config_;
  Traces traces_{loop_, recorder_};
  Timer pause_end_{loop_};
  Timer boost_end_{loop_};
  EventLoop::Clock::time_point marks_since_;
  int marks_ = 0;
};

}  // namespace wick
