#include "cli/common/report_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/reports/metric.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/episodes_text.h"
#include "cli/common/output.h"
#include "cli/common/times.h"
#include "profile/history.h"
#include "profile/levels.h"
#include "profile/saturate.h"
#include "profile/untraced_heaps.h"

namespace wick {
namespace {

// A report can have other metrics beside the header's.
bool has_parked(const ReportHeader& header) {
  return includes_blocked(header.metric) ||
         (header.omissions.parked_is_left_out && header.omissions.parked > 0);
}

std::string parked_line(int64_t total, const Omissions& omissions) {
  const std::string amount = format_duration(std::chrono::nanoseconds(omissions.parked));
  if (omissions.parked_is_left_out)
    return fmt::format("# parked: {} of threads waiting for work is left out\n", amount);
  return fmt::format("# parked: {} ({:.1f}%) is threads waiting for work; --no-parked leaves it out\n",
                     amount, percent(omissions.parked, total));
}

std::string untraced_lines(const ReportHeader& header) {
  if (!header.metric.starts_with("inuse_") && !header.metric.starts_with("alloc_")) return {};
  std::string text;
  for (const UntracedHeap& heap : kUntracedHeaps) {
    if (header.summary.lost.contains(std::string(heap.cause))) text += "# " + heap.text() + "\n";
  }
  return text;
}

// Every wait ends in the kernel's scheduler, so there the split says nothing.
std::string kernel_line(const ReportHeader& header) {
  const Summary& summary = header.summary;
  if (summary.kernel <= 0 || is_waiting_time(header.metric) || header.metric == "wall") return {};
  const int64_t user = saturating_add(summary.total, -summary.kernel);
  return fmt::format("# user: {} ({:.1f}%), kernel: {} ({:.1f}%)\n", amount_text(user, header.unit),
                     percent(user, summary.total), amount_text(summary.kernel, header.unit),
                     percent(summary.kernel, summary.total));
}

// With the gaps at the ends of the range, which lie between no two profiles.
std::vector<Episode> episodes_of(const ReportHeader& header) {
  const Summary& summary = header.summary;
  std::vector<Episode> episodes = summary.episodes();
  if (summary.spans.empty() || summary.start == WallTime()) return episodes;
  const auto add_gap = [&episodes](WallTime from, WallTime to) {
    // A range is in whole seconds, and a recording is not.
    if (to - from > std::chrono::seconds(1)) episodes.push_back({EpisodeKind::kGap, from, to - from});
  };
  const TimeRange& due = header.omissions.due;
  if (due.since) add_gap(due.first(), summary.start);
  if (due.until) add_gap(summary.end, due.last());
  join_episodes(episodes);
  return episodes;
}

}  // namespace

std::string total_line(const ReportHeader& header) {
  const Summary& summary = header.summary;
  // Only running time rests on the CPU samples.
  const bool has_samples = (header.metric == "cpu" || header.metric == "samples") && summary.samples != 0;
  return fmt::format("# {}: {}, {}", printable(header.metric), amount_text(summary.total, header.unit),
                     has_samples ? counted(summary.samples, "sample") : counted(summary.records, "record"));
}

std::string header_text(const ReportHeader& header) {
  const Summary& summary = header.summary;
  if (summary.profiles == 0) return {};
  std::string text = "# no time recorded\n";
  if (summary.start != WallTime()) {
    text = fmt::format("# {} to {} ({})\n", format_time(summary.start), format_time(summary.end),
                       format_duration(summary.end - summary.start));
  }
  text += total_line(header);
  if (summary.total > 0) {
    // Rounded down, so that 100% means every stack.
    const __int128_t tenths = __int128_t{summary.whole} * 1000 / summary.total;
    text += fmt::format(", {:.1f}% in whole stacks", static_cast<double>(tenths) / 10);
  }
  const size_t skipped = header.omissions.skipped;
  const std::vector<Episode> episodes = episodes_of(header);
  const bool has_gap = std::ranges::count(episodes, EpisodeKind::kGap, &Episode::kind) != 0;
  if (summary.lost.empty() && skipped == 0 && !has_gap) text += ", nothing lost";
  if (skipped != 0) text += "\n# skipped: " + counted(skipped, "unreadable file");
  if (!summary.lost.empty()) text += "\n# lost:";
  for (const auto& [cause, count] : summary.lost) text += fmt::format(" {}={}", printable(cause), count);
  text += "\n" + untraced_lines(header) + kernel_line(header) + episodes_text(episodes);
  if (is_level(header.metric) && header.omissions.has_earlier_snapshots)
    text += "# earlier snapshots are left out of the total; `wick timeline` shows each\n";
  if (has_parked(header)) text += parked_line(summary.total, header.omissions);
  return text;
}

nlohmann::json header_json(const ReportHeader& header) {
  const Summary& summary = header.summary;
  nlohmann::json fields{{"metric", header.metric},
                        {"unit", header.unit},
                        {"total", summary.total},
                        {"whole", summary.whole},
                        {"kernel", summary.kernel},
                        {"samples", summary.samples},
                        {"records", summary.records},
                        {"lost", summary.lost},
                        {"episodes", episodes_json(episodes_of(header))},
                        {"profiles", summary.profiles},
                        {"start_ns", summary.start.time_since_epoch().count()},
                        {"duration_ns", (summary.end - summary.start).count()}};
  if (header.omissions.skipped != 0) fields["skipped"] = header.omissions.skipped;
  if (is_level(header.metric))
    fields.update({{"level", true}, {"earlier_snapshots", header.omissions.has_earlier_snapshots}});
  if (has_parked(header)) {
    const Omissions& omissions = header.omissions;
    fields["parked"] = omissions.parked_is_left_out ? 0 : omissions.parked;
    fields["parked_left_out"] = omissions.parked_is_left_out ? omissions.parked : 0;
  }
  return fields;
}

std::string cut_rows_line(size_t shown, size_t all) {
  return shown == all ? "" : fmt::format("# showing {} of {} rows; -n 0 shows all\n", shown, all);
}

void warn_if_empty(const Input& input, const Summary& summary) {
  if (summary.records == 0) print_error(explain_empty(input, summary.profiles));
}

void warn_of_missing_label(const std::string& key) {
  print_error(
      {"no selected sample has the label " + quote(key), "`wick top` with this --by lists the labels"});
}

}  // namespace wick
