#include "analysis/reports/recorded_time.h"

#include <algorithm>

#include "profile/history.h"
#include "profile/saturate.h"

namespace wick {

void RecordedTime::add(const Profile& profile) {
  if (profile.start == WallTime()) {
    undated_ = saturating_add(undated_, profile.duration.count());
    return;
  }
  std::vector<Episode> holes;
  for (const Episode& episode : profile.metadata.episodes) {
    const EpisodeKind kind = episode.kind;
    if (kind == EpisodeKind::kPause || kind == EpisodeKind::kGap || kind == EpisodeKind::kSuspend)
      holes.push_back({.start = episode.start, .length = episode.length});
  }
  const WallTime end = profile.start + profile.duration;
  holes.push_back({.start = end});
  join_episodes(holes);
  WallTime from = profile.start;
  for (const Episode& hole : holes) {
    const WallTime to = std::min(hole.start, end);
    if (to > from) stretches_.push_back({.start = from, .length = to - from});
    from = std::max(from, hole.end());
  }
}

std::vector<Episode> RecordedTime::stretches() const {
  std::vector<Episode> joined = stretches_;
  join_episodes(joined);
  return joined;
}

std::chrono::nanoseconds RecordedTime::length() const {
  int64_t sum = undated_;
  for (const Episode& stretch : stretches()) sum = saturating_add(sum, stretch.length.count());
  return std::chrono::nanoseconds(sum);
}

}  // namespace wick
