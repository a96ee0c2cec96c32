// A short run of the scheduler's hooks, whose waits stand for the gap before it too. Bursts begin at random
// times, so totals stay right on average.
#pragma once

#include <optional>
#include <vector>

#include "daemon/kernel/wall_clock.h"
#include "daemon/stacks/drain.h"
#include "profile/profile.h"

namespace wick {

class Burst {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // The hooks last ran at `gap_began`, and run again from `began`.
  Burst(const WallClock& clock, Time gap_began, Time began)
      : gap_{EpisodeKind::kOffCpuGap, clock.at(gap_began), began - gap_began}, began_(began) {}
  void end(Time time) { ended_ = time; }

  // Withholds the waits of a drain, since their weight is known only at the end. The first drain after that
  // gets them all, each spread over the gap and the burst. Counters are dropped: a thread's share waits for
  // its next sample, which a burst mostly lacks, so no weight would make them right.
  void amend(Drain& drain);

  [[nodiscard]] const Episode& gap() const { return gap_; }

 private:
  Episode gap_;
  Time began_;
  std::optional<Time> ended_;
  std::vector<Count> waits_;
  bool had_counters_ = false;
};

}  // namespace wick
