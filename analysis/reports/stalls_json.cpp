#include <nlohmann/json.hpp>

#include "analysis/reports/stalls.h"
#include "analysis/reports/stalls_lengths.h"

namespace wick {

using nlohmann::json;

void add_stall_figures(const StallFigures& figures, json& row) {
  if (figures.count == 0) return;
  row["stalls"] = {
      {"count", figures.count}, {"p99_ns", figures.p99.count()}, {"longest_ns", figures.longest.count()}};
}

json stack_json(const StallStack& whole) {
  const StallStack stack = whole.shown();
  json frames = json::array();
  json sources = json::array();
  for (const StallFrame& frame : stack.frames) {
    frames.push_back(frame.function);
    sources.push_back(frame.file.empty() ? json() : json{{"file", frame.file}, {"line", frame.line}});
  }
  return {{"frames", std::move(frames)}, {"sources", std::move(sources)}, {"own_frame", stack.own_frame}};
}

json stall_json(const Stall& stall) {
  const StallContext& context = stall.context;
  json fields{{"start_ns", stall.span.first.time_since_epoch().count()},
              {"duration_ns", stall.span.length().count()},
              {"kind", name_of(stall.kind)},
              {"ended", stall.end == StallEnd::kSeen},
              {"ongoing", stall.end == StallEnd::kOngoing},
              {"parked", stall.is_parked},
              {"pause", name_of(stall.pause)},
              {"pid", stall.pid},
              {"tid", stall.tid},
              {"comm", context.comm},
              {"thread", context.thread},
              {"wait", context.wait},
              {"file", context.file},
              {"peer", context.peer},
              {"preempted_by", context.preempted_by},
              {"waker", {{"pid", context.waker_pid}, {"tid", context.waker_tid}, {"comm", context.waker}}}};
  if (!stall.host.empty()) fields["host"] = stall.host;
  fields.update(stack_json(*stall.stack));
  return fields;
}

json stalls_json(const Report<StallTable>& report) {
  const StallTable& table = report.body;
  json fields = header_json(report.header);
  fields.update({{"all_stalls", table.summary.records},
                 {"parked_stalls_left_out", table.parked_left_out},
                 {"stall_ns", table.stall_length.count()},
                 {"notes", table.notes}});
  json& stalls = fields["stalls"] = json::array();
  for (const Stall& stall : table.stalls) stalls.push_back(stall_json(stall));
  return fields;
}

}  // namespace wick
