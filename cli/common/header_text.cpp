#include "cli/common/header_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/query/times.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/output.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/untraced_heaps.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

constexpr size_t kMostMoments = 10;

// By EpisodeKind.
constexpr auto kHeadings = std::to_array<std::string_view>(
    {"paused", "mark", "boosted", "not recorded", "suspended", "clock step", "waits estimated", "resampled",
     "estimated from a merged file that covers a longer time", "trigger"});

struct StallLoss {
  std::string_view cause;
  bool changes_totals = false;
  std::string_view meaning;
};

// web/ui/views/quality.ts has the same.
constexpr auto kStallLosses = std::to_array<StallLoss>({
    {"thinned_stalls", false,
     "stalls that came too often from one place are in the totals, but not listed singly"},
    {"thinned_idle_waits", false, "repeated waits of idle threads are in the totals, but not listed singly"},
    {"crowded_waits", false,
     "waits of hundreds of threads in one place are in the totals, but not listed singly"},
    {"folded_stalls", false,
     "stalls that resampling or merging summed are in the totals, but not listed singly"},
    {"open_waits", true, "the recording was cut off, so waits that began in its last seconds are missing"},
    {"resumes", true, "a few waits were not seen to end, and are missing"},
});

std::string moments_text(std::string_view heading, std::span<const Episode* const> moments) {
  const size_t hidden = moments.size() - std::min(moments.size(), kMostMoments);
  std::string text = hidden == 0 ? "" : fmt::format("# {}: {} earlier ones are in --json\n", heading, hidden);
  for (const Episode* moment : moments.subspan(hidden))
    text += fmt::format("# {}: {} {}\n", heading, format_time(moment->start), printable(moment->text));
  return text;
}

std::string stretches_text(std::string_view heading, std::span<const Episode* const> stretches) {
  std::chrono::duration<double> sum{};
  for (const Episode* stretch : stretches) sum += stretch->length;
  const auto total =
      std::chrono::round<std::chrono::nanoseconds>(std::min<decltype(sum)>(sum, std::chrono::years(200)));
  const std::string first = format_time(stretches.front()->start);
  const std::string last = format_time(stretches.back()->end());
  if (stretches.size() == 1)
    return fmt::format("# {}: {}, from {} to {}\n", heading, format_duration(total), first, last);
  return fmt::format("# {}: {}, in {} periods between {} and {}\n", heading, format_duration(total),
                     stretches.size(), first, last);
}

// The last ten marks, and a line for each other kind, so that time without samples never passes for an idle
// machine.
std::string episodes_text(std::span<const Episode> episodes) {
  std::map<EpisodeKind, std::vector<const Episode*>> by_kind;
  for (const Episode& episode : episodes) by_kind[episode.kind].push_back(&episode);
  std::string text;
  for (const auto& [kind, some] : by_kind) {
    const bool is_moment =
        kind == EpisodeKind::kMark || kind == EpisodeKind::kClockStep || kind == EpisodeKind::kTrigger;
    text += (is_moment ? moments_text : stretches_text)(heading_of(kind), some);
  }
  return text;
}

std::string parked_line(int64_t total, const Omissions& omissions) {
  const std::string amount = format_duration(std::chrono::nanoseconds(omissions.parked));
  if (omissions.parked_is_left_out)
    return fmt::format("# parked: {} of threads waiting for work is left out\n", amount);
  return fmt::format("# parked: {} ({:.1f}%) is threads waiting for work; --no-parked leaves it out\n",
                     amount, percent(omissions.parked, total));
}

std::string folded_line(FrameLevel level) {
  if (level == FrameLevel::kAll) return {};
  return fmt::format("# folded: {}; --frames all shows them\n",
                     level == FrameLevel::kScript ? "the interpreter's own frames"
                                                  : "the frames of libraries and the kernel");
}

std::string untraced_lines(const ReportHeader& header) {
  if (column_spec(header.metric).subject != Subject::kHeap) return {};
  std::string text;
  const auto add = [&](const UntracedHeap& heap) {
    if (header.summary.lost.contains(std::string(heap.cause))) text += "# " + heap.text() + "\n";
  };
  for (const Runtime& runtime : runtimes()) {
    if (runtime.allocator != nullptr) add(*runtime.allocator->heap);
  }
  std::ranges::for_each(kUntracedHeaps, add);
  return text;
}

std::string losses_text(const Summary& summary) {
  std::string counts;
  std::string explained;
  for (const auto& [cause, count] : summary.lost) {
    const auto* const known = std::ranges::find(kStallLosses, cause, &StallLoss::cause);
    if (known == kStallLosses.end() || known->changes_totals)
      counts += fmt::format(" {}={}", printable(cause), count);
    if (known != kStallLosses.end()) explained += fmt::format("# {}={}: {}\n", cause, count, known->meaning);
  }
  return (counts.empty() ? "" : "# lost:" + counts + "\n") + explained;
}

// Every wait ends in the kernel's scheduler, so there the split says nothing.
std::string kernel_line(const ReportHeader& header) {
  const Summary& summary = header.summary;
  if (summary.kernel <= 0 || column_spec(header.metric).subject == Subject::kWaiting) return {};
  const int64_t user = saturating_add(summary.total, -summary.kernel);
  return fmt::format("# user: {} ({:.1f}%), kernel: {} ({:.1f}%)\n", amount_text(user, header.unit),
                     percent(user, summary.total), amount_text(summary.kernel, header.unit),
                     percent(summary.kernel, summary.total));
}

}  // namespace

std::string_view heading_of(EpisodeKind kind) { return kHeadings[static_cast<size_t>(kind)]; }

std::string total_line(const ReportHeader& header) {
  const Summary& summary = header.summary;
  // Only running time rests on the CPU samples.
  const bool has_samples = column_spec(header.metric).subject == Subject::kRunning && summary.samples != 0;
  return fmt::format("# {}: {}, {}", printable(header.metric), amount_text(summary.total, header.unit),
                     has_samples ? counted(summary.samples, "sample") : counted(summary.records, "record"));
}

std::string estimates_text(const ReportHeader& header) {
  std::string text;
  if (const std::chrono::nanoseconds below = header.waits_estimated_below(); below.count() != 0)
    text += fmt::format("# waits under {} are estimates\n", format_duration(below));
  if (const int64_t spread = header.spread(); spread != 0) {
    text += fmt::format(
        "# {} ({:.1f}%) is an estimate: its time is known only to the second, which the range cuts\n",
        amount_text(spread, header.unit), percent(spread, header.summary.total));
  }
  return text;
}

std::string header_text(const ReportHeader& header, bool has_total) {
  const Summary& summary = header.summary;
  if (summary.profiles == 0) return {};
  std::string text = "# the profile has no timestamps\n";
  if (summary.start != WallTime()) {
    const int decimals = header.omissions.range.has_fraction() ? 3 : 0;
    text = fmt::format("# {} to {} ({})\n", format_time(summary.start, decimals),
                       format_time(summary.end, decimals), format_duration(summary.end - summary.start));
  }
  std::string total = total_line(header);
  if (summary.total > 0) {
    // Rounded down, so that 100% means every stack.
    const __int128_t tenths = __int128_t{summary.whole} * 1000 / summary.total;
    total += fmt::format(", {:.1f}% in whole stacks", static_cast<double>(tenths) / 10);
  }
  const size_t skipped = header.omissions.skipped;
  const std::vector<Episode> episodes = header.episodes();
  const bool has_gap = std::ranges::any_of(episodes, [](const Episode& episode) {
    return episode.kind == EpisodeKind::kGap || episode.kind == EpisodeKind::kResampled;
  });
  const std::string estimates = estimates_text(header);
  if (summary.lost.empty() && skipped == 0 && !has_gap && estimates.empty()) total += ", nothing lost";
  if (has_total) text += total + "\n";
  if (skipped != 0) text += "# skipped: " + counted(skipped, "unreadable file") + "\n";
  text += losses_text(summary) + estimates + untraced_lines(header) + kernel_line(header) +
          episodes_text(episodes);
  if (is_level(header.metric) && header.omissions.has_earlier_snapshots)
    text += "# earlier snapshots are left out of the total; `wick timeline` shows each\n";
  if (header.has_parked()) text += parked_line(summary.total, header.omissions);
  return text + folded_line(header.omissions.folded);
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
