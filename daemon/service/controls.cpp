#include "daemon/service/controls.h"

#include <spdlog/spdlog.h>

#include "base/units.h"
#include "daemon/recorder/recorder.h"
#include "profile/profile.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using Reply = ControlServer::Reply;

constexpr nanoseconds kLongestPause = std::chrono::days(365);
constexpr nanoseconds kLongestBoost = 1h;
constexpr nanoseconds kUsualBoost = 1min;
constexpr uint32_t kUsualBoostFrequency = 999;
constexpr size_t kMaxMarkBytes = 1024;
constexpr int kMaxMarksAMinute = 60;

nlohmann::json end_field(const Timer& timer) {
  if (!timer.is_set()) return nullptr;
  return WallClock::really_at(timer.deadline()).time_since_epoch().count();
}

}  // namespace

Controls::Controls(EventLoop& loop, ControlServer& server, Recorder& recorder, const Config& config)
    : loop_(loop), recorder_(recorder), config_(config) {
  constexpr auto kAdmin = ControlServer::Access::kAdmin;
  server.handle("pause", kAdmin,
                [this](Request request, Respond respond) { reply(pause(request), respond); });
  server.handle("resume", kAdmin, [this](Request, Respond respond) {
    set_paused(false);
    reply({}, respond);
  });
  server.handle("boost", kAdmin, [this](Request request, Respond respond) {
    if (const Result<> begun = boost(request, respond); !begun) reply(begun, respond);
  });
  server.handle("mark", kAdmin, [this](Request request, Respond respond) { mark(request, respond); });
}

nlohmann::json Controls::fields() const {
  const Mode& mode = recorder_.governor().mode();
  return {{"paused", mode.is_paused},
          {"paused_until_ns", end_field(pause_end_)},
          {"boost_frequency", mode.boost},
          {"boost_until_ns", end_field(boost_end_)},
          {"trace", traces_.fields()}};
}

void Controls::reply(const Result<>& outcome, Respond respond) {
  respond(outcome.map([this] { return Reply{fields()}; }));
}

void Controls::set_paused(bool is_paused) {
  pause_end_.cancel();
  if (is_paused != recorder_.governor().mode().is_paused) spdlog::info(is_paused ? "paused" : "resumed");
  recorder_.set_mode({is_paused, recorder_.governor().mode().boost});
}

void Controls::set_boost(uint32_t frequency) {
  boost_end_.cancel();
  if (frequency != 0) spdlog::info("boosted to {} Hz", frequency);
  if (frequency == 0 && recorder_.governor().mode().boost != 0) spdlog::info("the boost has ended");
  recorder_.set_mode({recorder_.governor().mode().is_paused, frequency});
}

Result<> Controls::pause(Request request) {
  const nanoseconds length(request.value<int64_t>("duration_ns", 0));
  if (request.contains("duration_ns") && (length <= 0ns || length > kLongestPause)) {
    return fail_invalid("a pause cannot last " + format_duration(length),
                        fmt::format("give up to {}, or no duration to pause until `wick resume`",
                                    format_duration(kLongestPause)));
  }
  traces_.end("wickd was paused");
  set_paused(true);
  if (length > 0ns) pause_end_.set(length, [this] { set_paused(false); });
  return {};
}

// It responds unless it fails.
Result<> Controls::boost(Request request, Respond respond) {
  const auto succeed = [this, respond] { reply({}, respond); };
  const nanoseconds length(request.value<int64_t>("duration_ns", kUsualBoost.count()));
  const uint32_t configured = recorder_.governor().budget().full.frequency;
  const auto frequency = request.value<int64_t>("frequency", std::max(kUsualBoostFrequency, configured));
  if (length == 0ns) {
    set_boost(0);
    traces_.end("it was stopped", succeed);
    return {};
  }
  if (length < 0ns || length > kLongestBoost) {
    return fail_invalid(
        "a boost cannot last " + format_duration(length),
        fmt::format("give up to {}; for longer, raise sampling.frequency", format_duration(kLongestBoost)));
  }
  if (frequency < configured || frequency > kMaxFrequency) {
    return fail_invalid(
        fmt::format("cannot boost to {} Hz", frequency),
        fmt::format("give a rate from sampling.frequency, which is {}, to {}", configured, kMaxFrequency));
  }
  if (recorder_.governor().mode().is_paused)
    return fail_invalid("wickd is paused", "run `wick resume` first");
  const bool traces = request.contains("trace");
  if (traces) WICK_CHECK(traces_.begin(request.at("trace"), config_.targets.pids, length, succeed));
  if (traces && !request.contains("frequency")) return {};
  set_boost(frequency);
  boost_end_.set(length, [this] { set_boost(0); });
  if (!traces) succeed();
  return {};
}

void Controls::mark(Request request, Respond respond) {
  const auto text = request.at("text").get<std::string>();
  if (text.empty() || text.size() > kMaxMarkBytes) {
    respond(fail_invalid(fmt::format("the mark is {} bytes long", text.size()),
                         fmt::format("give from 1 to {} bytes", kMaxMarkBytes)));
    return;
  }
  if (const auto now = loop_.now(); now - marks_since_ >= 1min || marks_ == 0) {
    marks_since_ = now;
    marks_ = 0;
  }
  if (++marks_ > kMaxMarksAMinute) {
    respond(fail(fmt::format("there have been {} marks this minute", kMaxMarksAMinute), "mark less often",
                 EBUSY));
    return;
  }
  recorder_.mark(text, [text, respond](WallTime time) {
    respond(Reply{{{"time_ns", time.time_since_epoch().count()}, {"text", text}}});
  });
}

}  // namespace wick
