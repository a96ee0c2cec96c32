#include "cli/common/episodes_text.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/common/times.h"
#include "profile/history.h"

namespace wick {
namespace {

constexpr size_t kMostMoments = 10;

// By EpisodeKind.
constexpr auto kHeadings =
    std::to_array<std::string_view>({"paused", "mark", "boosted", "not recorded", "suspended", "clock step",
                                     "waits estimated", "resampled", "estimated from a longer time"});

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
  return fmt::format("# {}: {}, in {} stretches between {} and {}\n", heading, format_duration(total),
                     stretches.size(), first, last);
}

}  // namespace

std::string_view heading_of(EpisodeKind kind) { return kHeadings[static_cast<size_t>(kind)]; }

std::string episodes_text(std::span<const Episode> episodes) {
  std::map<EpisodeKind, std::vector<const Episode*>> by_kind;
  for (const Episode& episode : episodes) by_kind[episode.kind].push_back(&episode);
  std::string text;
  for (const auto& [kind, some] : by_kind) {
    const bool is_moment = kind == EpisodeKind::kMark || kind == EpisodeKind::kClockStep;
    text += (is_moment ? moments_text : stretches_text)(heading_of(kind), some);
  }
  return text;
}

nlohmann::json episodes_json(std::span<const Episode> episodes) {
  nlohmann::json list = nlohmann::json::array();
  for (const Episode& episode : episodes) {
    list.push_back({{"kind", name_of(episode.kind)},
                    {"start_ns", episode.start.time_since_epoch().count()},
                    {"duration_ns", episode.length.count()},
                    {"text", episode.text}});
  }
  return list;
}

}  // namespace wick
