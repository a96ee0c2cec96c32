#include "profile/history.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace wick {
namespace {

// By EpisodeKind.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"pause", "mark", "boost", "gap", "suspend", "clock_step", "off_cpu_gap",
                                     "resampled", "averaged", "trigger"});

bool is_frequent(const Episode& episode) {
  return episode.kind == EpisodeKind::kOffCpuGap || episode.kind == EpisodeKind::kResampled;
}

std::vector<RateChange> thin_rates(std::span<const RateChange> all, std::chrono::seconds resolution) {
  const auto stretch = [&](size_t i) { return all[i].time.time_since_epoch() / resolution; };
  std::vector<RateChange> rates;
  for (size_t i = 0; i < all.size(); ++i) {
    RateChange highest = all[i];
    while (i > 0 && i + 1 < all.size() && stretch(i + 1) == stretch(i)) {
      ++i;
      highest.threshold = std::max(highest.threshold, all[i].threshold);
      highest.stall = std::max(highest.stall, all[i].stall);
    }
    if (highest.threshold > all[i].threshold || highest.stall > all[i].stall) rates.push_back(highest);
    rates.push_back(all[i]);  // It holds for the stretches that follow.
  }
  return rates;
}

}  // namespace

std::chrono::nanoseconds estimated_below(const RateChange& rate) {
  return rate.stall.count() > 0 ? std::min(rate.threshold, rate.stall) : rate.threshold;
}

std::string_view name_of(EpisodeKind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::optional<EpisodeKind> episode_kind(std::string_view name) {
  const auto* const found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return static_cast<EpisodeKind>(found - kKindNames.begin());
}

bool is_end_of_trace(const Episode& episode) {
  return episode.kind == EpisodeKind::kMark && episode.text.starts_with(kEndOfTraceMark);
}

void join_episodes(std::vector<Episode>& episodes, std::chrono::nanoseconds slack) {
  std::ranges::sort(episodes, {}, [](const Episode& e) { return std::tie(e.kind, e.text, e.start); });
  std::vector<Episode> joined;
  for (Episode& episode : episodes) {
    Episode* const last = joined.empty() ? nullptr : &joined.back();
    if (last && last->kind == episode.kind && last->text == episode.text &&
        episode.start - last->end() <= slack) {
      last->length = std::max(last->end(), episode.end()) - last->start;
    } else {
      joined.push_back(std::move(episode));
    }
  }
  std::ranges::stable_sort(joined, {}, &Episode::start);
  episodes = std::move(joined);
}

std::vector<Episode> gaps_between(std::vector<Episode> spans) {
  join_episodes(spans, std::chrono::milliseconds(100));
  std::vector<Episode> gaps;
  for (size_t i = 1; i < spans.size(); ++i)
    gaps.push_back({EpisodeKind::kGap, spans[i - 1].end(), spans[i].start - spans[i - 1].end()});
  return gaps;
}

void cut_history(Metadata& metadata, WallTime start, WallTime end) {
  std::vector<RateChange>& rates = metadata.rates;
  std::erase_if(rates, [&](const RateChange& rate) { return rate.time > end; });
  const auto later = std::ranges::find_if(rates, [&](const RateChange& rate) { return rate.time > start; });
  if (later != rates.begin()) rates.erase(rates.begin(), later - 1);

  std::erase_if(metadata.episodes, [&](const Episode& episode) {
    if (episode.length.count() == 0) return episode.start < start || episode.start > end;
    return episode.end() <= start || episode.start >= end;
  });
  for (Episode& episode : metadata.episodes) {
    const WallTime last = std::min(episode.end(), end);
    episode.start = std::max(episode.start, start);
    episode.length = last - episode.start;
  }
}

void thin_history(Metadata& metadata, std::chrono::seconds resolution) {
  metadata.rates = thin_rates(metadata.rates, resolution);

  std::vector<Episode> frequent;
  std::ranges::copy_if(metadata.episodes, std::back_inserter(frequent), is_frequent);
  std::erase_if(metadata.episodes, is_frequent);
  join_episodes(frequent, resolution);
  metadata.episodes.insert(metadata.episodes.end(), frequent.begin(), frequent.end());
  join_episodes(metadata.episodes);
}

}  // namespace wick
