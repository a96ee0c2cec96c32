#include "cli/export/firefox_markers.h"

#include <fmt/core.h>

#include "cli/common/header_text.h"

namespace wick {
namespace {

using nlohmann::json;

constexpr int kInstant = 0;
constexpr int kInterval = 1;

FirefoxTable new_markers() {
  return FirefoxTable({"name", "startTime", "endTime", "phase", "category", "data"});
}

FirefoxCategory category_of(StallKind kind) {
  if (kind == StallKind::kRunning) return FirefoxCategory::kNative;
  return kind == StallKind::kBlocked ? FirefoxCategory::kBlocked : FirefoxCategory::kRunqueue;
}

json fields_of(const Stall& stall, const StallStack& stack) {
  json fields{{"type", "WickStall"}};
  const auto add = [&fields](const char* key, std::string_view text) {
    if (!text.empty()) fields[key] = text;
  };
  const StallContext& context = stall.context;
  add("function", stack.own().function);
  add("wait", context.wait);
  add("pause", name_of(stall.pause));
  add("file", context.file);
  add("peer", context.peer);
  add("preemptedBy", context.preempted_by);
  add("waker",
      context.waker_tid != 0 ? fmt::format("{} ({})", context.waker, context.waker_tid) : context.waker);
  if (stall.end != StallEnd::kSeen)
    add("end", stall.end == StallEnd::kOngoing ? "still going on" : "not seen");
  return fields;
}

json field(const char* key, const char* label, const char* format = "string") {
  return {{"key", key}, {"label", label}, {"format", format}};
}

}  // namespace

json stall_markers(std::span<const Stall* const> stalls, WallTime start, FrameTree& frames) {
  FirefoxTable markers = new_markers();
  for (const Stall* const stall : stalls) {
    const StallStack stack = stall->stack->shown();
    json fields = fields_of(*stall, stack);
    if (const uint32_t id = frames.stack(stack); id != FrameTree::kNone) fields["cause"] = {{"stack", id}};
    markers.add({frames.names().id(fmt::format("Stall: {}", name_of(stall->kind))),
                 firefox_time(stall->span.first - start), firefox_time(stall->span.last - start), kInterval,
                 category_of(stall->kind), std::move(fields)});
  }
  return std::move(markers).finish();
}

json episode_markers(std::span<const Episode> episodes, WallTime start, FrameTree& frames) {
  FirefoxTable markers = new_markers();
  for (const Episode& episode : episodes) {
    // Another tool's file can have any numbers here.
    const double first = firefox_time(std::max(episode.start, WallTime()) - start);
    const bool is_moment = episode.length.count() <= 0;
    markers.add({frames.names().id(heading_of(episode.kind)), first,
                 is_moment ? json() : json(first + firefox_time(episode.length)),
                 is_moment ? kInstant : kInterval, FirefoxCategory::kOther,
                 json{{"type", "WickEpisode"}, {"text", episode.text}}});
  }
  return std::move(markers).finish();
}

// The viewer can remove a `file-path` or a `sanitized-string` from a profile that its user uploads.
json marker_schemas() {
  const json display = {"marker-chart", "marker-table", "timeline-overview"};
  const json stall{
      {"name", "WickStall"},
      {"display", display},
      {"chartLabel", "{marker.data.function}"},
      {"tableLabel", "{marker.data.function} {marker.data.wait}"},
      {"fields",
       {field("function", "Function"), field("wait", "Reason"), field("pause", "Runtime's pause"),
        field("file", "File", "file-path"), field("peer", "Peer", "sanitized-string"),
        field("preemptedBy", "Preempted by"), field("waker", "Woken by"), field("end", "End")}}};
  const json episode{{"name", "WickEpisode"},
                     {"display", display},
                     {"chartLabel", "{marker.data.text}"},
                     {"tableLabel", "{marker.data.text}"},
                     {"fields", json::array({field("text", "Text")})}};
  return json::array({stall, episode});
}

}  // namespace wick
