#include "daemon/budget/controller.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wick {
namespace {

constexpr double kMaxRise = 1.4;  // In one step.

// Smaller changes are not worth a line in the profile.
constexpr double kSmallestFall = 0.95;
constexpr double kSmallestRise = 1.1;

// A large binary takes a second to read, and merges come once an hour. They are paid off over so many
// seconds.
constexpr double kWorkerHorizon = 120;
constexpr double kMergingHorizon = 2 * 3600;

// The switch hook goes when the hooks take this share of the allowance, and is back when they would take less
// than the second.
constexpr double kMostForHooks = 0.6;
constexpr double kHooksAreCheap = 0.45;
constexpr double kLeastHookFactor = 1.2;
constexpr double kHookFactorKept = 0.99;  // In each step, so that a wrong one does not last.

constexpr double kManyRows = 3000;
constexpr double kRowsPerStall = 3;  // With its times and its wake-up, it takes as much as so many samples.

// What each kind of record asks for, or gets.
struct Shares {
  double samples = 0;
  double stalls = 0;
  double waits = 0;
  double idle = 0;
};

// Of a whole budget, however little the hooks have left of it.
constexpr Shares kRights{.samples = 1.0 / 3, .stalls = 0.3, .waits = 0.025, .idle = 0.025};
// What short waits get next, if the hooks have left that much, before the rate takes the rest.
constexpr double kNextForWaits = 0.1;

// Each kind gets what it has a right to, and the rest goes to them in turn. So idle threads' waits give way
// first, then short waits, and then the rate. Stalls beyond their right are one process's excess, for which
// the others' samples must not pay. Returns the share of each demand that is met.
Shares share_out(double budget, double allowance, const Shares& demand) {
  Shares given;
  const auto kinds = {&Shares::samples, &Shares::stalls, &Shares::waits, &Shares::idle};
  for (const auto kind : kinds) {
    given.*kind = std::min(demand.*kind, budget * kRights.*kind);
    allowance -= given.*kind;
  }
  const double next =
      std::clamp(allowance, 0.0, std::min(demand.waits - given.waits, budget * kNextForWaits));
  given.waits += next;
  allowance -= next;
  for (const auto kind : kinds) {
    const double lacking = std::max(demand.*kind - given.*kind, 0.0);
    // A few more of countless repeats would tell nothing.
    const double more =
        kind == &Shares::idle && lacking > allowance ? 0 : std::clamp(allowance, 0.0, lacking);
    allowance -= more;
    given.*kind = more >= lacking - demand.*kind * 1e-9 ? 1 : (given.*kind + more) / demand.*kind;
  }
  return given;
}

// The rate for each process at which all together keep `share` of `all` their stalls. Those below it lose
// none.
double choose_rate(double rate, double kept, double all, double share, double least) {
  if (share >= 1) return 0;
  const double wanted = share * all;
  if (rate == 0) return std::max(least, wanted);
  if (kept > wanted) return std::max(least, std::min(rate, 2 * kept) * wanted / kept);
  return kept * kSmallestRise < wanted ? std::min(rate * std::min(kMaxRise, wanted / kept), 2 * all) : rate;
}

// Down at once, and up in steps.
double approach(double now, double wanted) {
  if (wanted < now) return wanted < now * kSmallestFall ? wanted : now;
  return wanted >= 1 || wanted > now * kSmallestRise ? std::min(wanted, now * kMaxRise) : now;
}

double rate_scale(const Pace& pace, const Pace& full) {
  return static_cast<double>(pace.frequency) / full.frequency;
}
double wait_scale(const Pace& pace, const Pace& full) { return Seconds(full.threshold) / pace.threshold; }

}  // namespace

double Controller::Level::value() const {
  const auto [low, high] = std::minmax(readings_[0], readings_[1]);
  return std::clamp(readings_[2], low, high);
}

void Controller::measure(const Costs& costs) {
  const double elapsed = costs.elapsed.count();
  const double kept = std::exp(-elapsed / std::max(2 * budget_.window.count(), 4.0));
  daemon_.add(costs.daemon / costs.elapsed);
  daemon_sum_ = daemon_sum_ * kept + costs.daemon.count();
  daemon_median_sum_ = daemon_median_sum_ * kept + daemon_.value() * elapsed;
  const double for_peaks =
      daemon_median_sum_ > 0 ? std::clamp(daemon_sum_ / daemon_median_sum_, 1.0, 3.0) : 1;
  const double daemon = std::min(costs.daemon.count(), 2 * daemon_.value() * elapsed) * for_peaks;
  const double stalls = costs.real_stalls.kept + costs.idle_stalls.kept;
  const double rows = costs.sample_rows + costs.wait_rows + stalls * kRowsPerStall;
  const double daemon_per_row = daemon / (rows + 1);

  const double sampled = elapsed * rate_scale(pace_, budget_.full);
  sample_cores_.add((costs.samples.count() + daemon_per_row * (costs.sample_rows + 1)) / sampled);
  sample_rows_.add(costs.sample_rows / sampled);
  const double picked = elapsed * wait_scale(pace_, budget_.full);
  wait_cores_.add((costs.waits.count() + daemon_per_row * costs.wait_rows) / picked);
  wait_rows_.add(costs.wait_rows / picked);
  for (const auto& [levels, counts] :
       {std::pair(&real_stalls_, costs.real_stalls), std::pair(&idle_stalls_, costs.idle_stalls)}) {
    levels->kept.add(counts.kept / elapsed);
    levels->all.add((counts.kept + counts.thinned) / elapsed);
  }
  if (stalls > 0) {
    const double each = costs.stalls.count() / stalls + daemon_per_row * kRowsPerStall;
    cores_per_stall_ += (each - cores_per_stall_) * (cores_per_stall_ == 0 ? 1 : stalls / (stalls + 50));
  }
  hook_cores_.add(costs.switches / costs.elapsed);

  const auto spread = [&](double& cores, Seconds cost, double horizon) {
    cores -= (cost / costs.elapsed - cores) * std::expm1(-elapsed / horizon);
  };
  spread(worker_cores_, costs.workers, kWorkerHorizon);
  spread(scan_cores_, costs.scans, kWorkerHorizon);
  spread(merging_cores_, costs.merging, kMergingHorizon);

  window_.seconds += elapsed;
  window_.rows += rows + costs.fixed_rows;
  window_.fixed_rows += costs.fixed_rows;
}

// What the switch hook would cost cannot be measured while it is off, so that is learnt as it goes.
void Controller::choose_hooks(double allowance) {
  const double cores = hook_cores_.value();
  if (++steps_since_change_ < 3) return;  // The median is not yet of this choice.
  if (pace_.tracks_switches) {
    hook_cores_when_dropped_ = cores;
  } else if (const double before = std::exchange(hook_cores_when_dropped_, 0); before > 0) {
    switch_hook_factor_ = std::min(before / std::max(cores, 1e-9), 20.0);
  }
  switch_hook_factor_ = std::max(switch_hook_factor_ * kHookFactorKept, kLeastHookFactor);
  const bool tracks = pace_.tracks_switches ? cores <= kMostForHooks * allowance
                                            : cores * switch_hook_factor_ < kHooksAreCheap * allowance;
  if (std::exchange(pace_.tracks_switches, tracks) != tracks) steps_since_change_ = 0;
}

void Controller::step(const Costs& costs) {
  if (costs.elapsed.count() <= 0) return;
  measure(costs);
  const Pace& full = budget_.full;
  choose_hooks(kAim * budget_.cores);
  const double real = real_stalls_.all.value();
  const double idle = idle_stalls_.all.value();
  // A lower rate finds fewer binaries to read, so rights give way to workers that take nearly all.
  const double cores = budget_.cores - worker_cores_ - merging_cores_;
  const Shares by_cpu = share_out(
      std::clamp(cores / kRights.samples, 0.0, budget_.cores),
      cores - (1 - kAim) * budget_.cores - scan_cores_ - hook_cores_.value(),
      {sample_cores_.value(), real * cores_per_stall_, wait_cores_.value(), idle * cores_per_stall_});
  const Shares by_disk =
      share_out(budget_.bytes_per_second / bytes_per_row_,
                (kAim * budget_.bytes_per_second - fixed_bytes_) / bytes_per_row_,
                {sample_rows_.value(), real * kRowsPerStall, wait_rows_.value(), idle * kRowsPerStall});

  const double rate = approach(rate_scale(pace_, full), std::min(by_cpu.samples, by_disk.samples));
  pace_.frequency =
      std::max<uint32_t>(std::lround(rate * full.frequency), std::min(kFloorPace.frequency, full.frequency));
  const double waits = std::max(approach(wait_scale(pace_, full), std::min(by_cpu.waits, by_disk.waits)),
                                wait_scale(kFloorPace, full));
  pace_.threshold = std::max(
      full.threshold,
      std::chrono::nanoseconds(std::chrono::round<std::chrono::microseconds>(full.threshold / waits)));
  if (waits >= 1) pace_.threshold = full.threshold;
  pace_.stall_rate = choose_rate(pace_.stall_rate, real_stalls_.kept.value(), real,
                                 std::min(by_cpu.stalls, by_disk.stalls), kFloorPace.stall_rate);
  pace_.idle_rate = choose_rate(pace_.idle_rate, idle_stalls_.kept.value(), idle,
                                std::min(by_cpu.idle, by_disk.idle), kFloorPace.idle_rate);

  const auto least = [](const Shares& met) {
    return std::min({met.samples, met.stalls, met.waits, met.idle});
  };
  if (pace_ == full) {
    limit_ = {};
  } else if (least(by_disk) < least(by_cpu)) {
    limit_ = "disk_per_day";
  } else if (least(by_cpu) < 1 || !pace_.tracks_switches) {
    limit_ = "cpu";
  }
}

void Controller::note_window(double bytes) {
  const WindowTally window = std::exchange(window_, {});
  if (window.rows == 0 || window.seconds <= 0) return;
  // A small window is mostly names, and says little about what more rows would add. So does one that a user
  // has cut short.
  const bool is_whole =
      Seconds(window.seconds) > budget_.window / 2 || window.rows - window.fixed_rows > kManyRows;
  const bool is_telling = is_whole && bytes > budget_.bytes_per_second * window.seconds / 4;
  bytes_per_row_ = is_telling ? bytes / window.rows : std::min(bytes_per_row_, bytes / window.rows);
  if (is_whole) fixed_bytes_ = bytes_per_row_ * window.fixed_rows / window.seconds;
}

}  // namespace wick
