// What a reader needs to judge a result: the time it covers, how many samples stand behind it, what was lost.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "profile/profile.h"

namespace wick {

struct Summary {
  // Of the metric, what rows without a fine time have in one second.
  struct CoarseSecond {
    UnixSecond second;
    int64_t amount = 0;
  };

  size_t profiles = 0;
  WallTime start;  // Both 0 if no profile has a start.
  WallTime end;
  int64_t total = 0;                     // Of the metric.
  int64_t whole = 0;                     // The part of `total` on samples without the `unwind` label.
  int64_t kernel = 0;                    // The part of `total` whose leaf is in the kernel.
  int64_t records = 0;                   // pprof samples that have the metric. Each may add up many.
  int64_t samples = 0;                   // The `samples` column.
  std::map<std::string, uint64_t> lost;  // By cause, in the whole of each profile: filters do not apply.
  std::vector<Episode> recorded_episodes;
  std::vector<Episode> spans;                        // Of Wick's own profiles.
  std::chrono::nanoseconds waits_estimated_below{};  // The most at any time. 0 without off-CPU time.
  CoarseSecond first_coarse{UnixSecond::max()};
  CoarseSecond last_coarse{UnixSecond::min()};

  // With those that cross from one profile into the next joined, and the gaps between the profiles added.
  [[nodiscard]] std::vector<Episode> episodes() const;

  // `weights` has the metric's value for each sample.
  void add(const Profile& profile, std::span<const int64_t> weights);
};

// The time in which samples could be taken: what profiles cover, each moment once, less their pauses.
class RecordedTime {
 public:
  void add(const Profile& profile);

  // In order, and apart from each other. A profile without a start is in none.
  [[nodiscard]] std::vector<Episode> stretches() const;
  [[nodiscard]] std::chrono::nanoseconds length() const;

 private:
  std::vector<Episode> stretches_;
  int64_t undated_ = 0;  // Nanoseconds.
};

}  // namespace wick
