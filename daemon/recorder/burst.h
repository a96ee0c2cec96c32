// A short run of the scheduler's hooks, whose waits stand for the gap before it too. Bursts begin at random
// times, so totals stay right on average.
#pragma once

#include <vector>

#include "daemon/stacks/drain.h"
#include "profile/profile.h"

namespace wick {

class Burst {
 public:
  // The hooks last ran at `gap_began`, and run again from `began`.
  Burst(WallTime gap_began, WallTime began) : gap_began_(gap_began), began_(began) {}

  // Takes the waits out of a drain, since their weight is known only at the end. Counters are dropped: a
  // thread's share waits for its next sample, which a burst mostly lacks, so no weight would make them right.
  void withhold(Drain& drain);

  // Puts them into the burst's last drain, each spread over the gap and the burst.
  void release(Drain& drain, WallTime ended);

  [[nodiscard]] Episode gap() const { return {EpisodeKind::kOffCpuGap, gap_began_, began_ - gap_began_}; }

 private:
  WallTime gap_began_;
  WallTime began_;
  std::vector<Count> waits_;
  bool had_counters_ = false;
};

}  // namespace wick
