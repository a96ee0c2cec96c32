// Sets the pace from what Wick has been measured to cost. It reads no clock and no file, so the same costs
// always give the same pace.
//
// Each cost is scaled to what it would be at full pace, as if it were proportional. That overstates the price
// of going up and understates the price of staying, so repeated steps settle where the real cost meets the
// allowance.
#pragma once

#include <array>
#include <chrono>
#include <string_view>

#include "daemon/budget/pace.h"

namespace wick {

using Seconds = std::chrono::duration<double>;

struct Budget {
  Pace full;
  double cores = 0;
  double bytes_per_second = 0;
  Seconds window{};
  bool operator==(const Budget&) const = default;
};

// Of one kind of stall.
struct StallCounts {
  double kept = 0;
  double thinned = 0;
};

// Of about a second.
struct Costs {
  Seconds elapsed{};
  Seconds samples{};   // Interrupts, and the stacks that they take.
  Seconds waits{};     // The stacks of short waits and their wake-ups.
  Seconds stalls{};    // And those of stalls.
  Seconds switches{};  // What each switch costs, recorded or not.
  Seconds daemon{};    // Draining, naming and storing.
  Seconds workers{};   // Reading new binaries. Like the next two, it hardly follows the pace.
  Seconds scans{};     // Of the waits that are still open, and the hook on page faults.
  Seconds merging{};
  double sample_rows = 0;
  double wait_rows = 0;
  double fixed_rows = 0;  // That no pace leaves out, such as those of open waits.
  StallCounts real_stalls;
  StallCounts idle_stalls;
};

class Controller {
 public:
  // The share of each budget that it aims for. The rest is for what it cannot foresee.
  static constexpr double kAim = 0.85;

  explicit Controller(const Budget& budget) : budget_(budget), pace_(budget.full) {}

  // `costs` were measured at pace().
  void step(const Costs& costs);

  // The window of the steps since the last call came to `bytes`, before any resampling.
  void note_window(double bytes);

  // That window was not recorded at this pace.
  void forget_window() { window_ = {}; }

  [[nodiscard]] const Pace& pace() const { return pace_; }

  // The budget that holds the pace down: "cpu", "disk_per_day" or nothing.
  [[nodiscard]] std::string_view limit() const { return limit_; }

  // What the scheduler's hooks take, in cores. Nothing gives way if that is too much: they find the stalls.
  [[nodiscard]] double hook_cores() const { return hook_cores_.value(); }

 private:
  // The median of the last three readings, so that one odd second changes nothing.
  class Level {
   public:
    void add(double reading) { readings_ = {readings_[1], readings_[2], reading}; }
    [[nodiscard]] double value() const;

   private:
    std::array<double, 3> readings_{};
  };

  struct WindowTally {
    double seconds = 0;
    double rows = 0;
    double fixed_rows = 0;
  };

  // A second's.
  struct StallLevels {
    Level kept;
    Level all;
  };

  void measure(const Costs& costs);
  void choose_hooks(double allowance);

  Budget budget_;
  Pace pace_;
  std::string_view limit_;

  // A second's cost at full pace, in cores and in rows.
  Level sample_cores_;
  Level wait_cores_;
  Level sample_rows_;
  Level wait_rows_;
  StallLevels real_stalls_;
  StallLevels idle_stalls_;
  double cores_per_stall_ = 0;

  Level hook_cores_;
  double hook_cores_when_dropped_ = 0;  // Until the next has been learnt.
  double switch_hook_factor_ = 0;       // How many times more the hooks cost with the switch hook.
  int steps_since_change_ = 0;

  // A median leaves out the daemon's rotations, so these two tell by how much it falls short.
  Level daemon_;
  double daemon_sum_ = 0;
  double daemon_median_sum_ = 0;

  double worker_cores_ = 0;
  double scan_cores_ = 0;
  double merging_cores_ = 0;
  double bytes_per_row_ = 12;
  double fixed_bytes_ = 0;  // A second.
  WindowTally window_;
};

}  // namespace wick
