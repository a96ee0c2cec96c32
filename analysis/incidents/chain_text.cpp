// A chain and its hops in words, and as JSON.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/incidents/chain.h"
#include "base/short_names.h"
#include "base/units.h"

namespace wick {
namespace {

constexpr size_t kFunctionWidth = 60;
constexpr ptrdiff_t kStartFrames = 3;

constexpr auto kStateNames = std::to_array<std::string_view>(
    {"blocked", "runqueue", "running", "sleeping", "io", "throttled", "remote", "unknown"});
constexpr auto kLinkNames =
    std::to_array<std::string_view>({"victim", "waker", "holder", "had_cpu", "peer", "suspect"});

bool is_named(const StallFrame& frame) { return frame.function.find("+0x") == std::string_view::npos; }

std::string frame_text(const StallFrame& frame) {
  std::string text = shorten_name(frame.function, kFunctionWidth);
  if (!frame.file.empty()) text.append(" ").append(frame.file.substr(frame.file.rfind('/') + 1));
  return !frame.file.empty() && frame.line > 0 ? fmt::format("{}:{}", text, frame.line) : text;
}

std::string awaited_text(const Hop& hop) {
  const StallContext& context = hop.context();
  if (hop.state == HopState::kRunqueue) return " for a CPU";
  if (hop.waits_for_lock()) return context.file.empty() ? " for a lock" : " for a lock on " + context.file;
  if (!context.file.empty()) return " for " + context.file;
  if (hop.state == HopState::kIo) return context.wait == "disk" ? " for a disk" : " for a page of memory";
  if (!context.peer.empty()) return (context.peer_is_server ? " for " : " for its client ") + context.peer;
  if (context.wait == "pipe" || context.wait == "child") return " for a " + context.wait;
  return context.wait == "network" ? " for a socket" : "";
}

}  // namespace

std::string place_text(const StallStack& whole) {
  const StallStack stack = whole.shown();
  if (stack.frames.empty()) return {};
  const auto own = std::span(stack.frames).subspan(stack.own_frame);
  const auto named = std::ranges::find_if(own, is_named);
  // Every thread begins in a few functions of libc, unless those are folded.
  const ptrdiff_t start = whole.is_folded(whole.frames.size() - 1) ? 0 : kStartFrames;
  if (named == own.begin() || own.end() - named <= start) return frame_text(own.front());
  return fmt::format("{} (under {})", frame_text(own.front()), frame_text(*named));
}

std::string thread_text(const Hop& hop) {
  const StallContext& context = hop.context();
  const Activity& thread = hop.activity;
  std::string text = context.comm;
  if (!context.thread.empty() && context.thread != context.comm) text += "/" + context.thread;
  if (thread.pid == 0) return text;
  if (thread.tid == 0 || thread.tid == thread.pid) return fmt::format("{} ({})", text, thread.pid);
  return fmt::format("{} ({}/{})", text, thread.pid, thread.tid);
}

std::string doing_text(const Hop& hop, bool has_time) {
  const std::string time = has_time ? " " + format_duration(hop.time) : "";
  const std::string for_time = has_time ? " for" + time : "";
  if (hop.state == HopState::kRemote) return "is on another host, so the chain ends here";
  if (hop.state == HopState::kUnknown) return "has nothing here for that time";
  const bool goes_on = hop.activity.end == StallEnd::kOngoing;
  std::string text;
  if (hop.activity.pause != Pause::kNone) {
    text = fmt::format("was paused{} by {}", for_time,
                       hop.activity.pause == Pause::kGc ? "garbage collection" : "a safepoint");
  } else if (hop.state == HopState::kRunning) {
    text = (goes_on ? "has been running" : "ran") + for_time;
  } else if (hop.is_idle()) {
    text = (goes_on ? "has been idle" : "was idle") + for_time;
  } else if (hop.state == HopState::kSleeping) {
    text = (goes_on ? "has been sleeping" : "slept") + for_time;
  } else if (hop.state == HopState::kThrottled) {
    text = "was held back" + for_time + " by its cgroup's CPU limit";
  } else {
    text = (goes_on ? "has waited" : "waited") + time + awaited_text(hop);
  }
  const std::string place = place_text(*hop.activity.stack);
  return place.empty() ? text : text + " in " + place;
}

nlohmann::json chain_json(const Chain& chain) {
  nlohmann::json hops = nlohmann::json::array();
  for (const Hop& hop : chain.hops) {
    const StallContext& context = hop.context();
    nlohmann::json& fields = hops.emplace_back(stack_json(*hop.activity.stack));
    fields.update({{"pid", hop.activity.pid},
                   {"tid", hop.activity.tid},
                   {"comm", context.comm},
                   {"thread", context.thread},
                   {"state", kStateNames[static_cast<size_t>(hop.state)]},
                   {"link", kLinkNames[static_cast<size_t>(hop.link)]},
                   {"duration_ns", hop.time.count()},
                   {"wait", context.wait},
                   {"file", context.file},
                   {"peer", context.peer},
                   {"pause", name_of(hop.activity.pause)},
                   {"ongoing", hop.activity.end == StallEnd::kOngoing},
                   {"guess", !hop.guess.empty()},
                   {"doubt", hop.guess},
                   {"alike", hop.alike},
                   {"text", thread_text(hop) + " " + doing_text(hop)}});
  }
  const Activity& victim = chain.victim().activity;
  nlohmann::json fields{{"start_ns", victim.span.first.time_since_epoch().count()},
                        {"duration_ns", chain.victim().time.count()},
                        {"deadlock", chain.cycle.has_value()},
                        {"cycle", chain.cycle ? nlohmann::json(*chain.cycle) : nlohmann::json()},
                        {"hops", std::move(hops)}};
  if (!victim.host.empty()) fields["host"] = victim.host;
  return fields;
}

}  // namespace wick
