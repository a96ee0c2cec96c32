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

// The hooks run all the time for as long as they leave this share of the allowance to the stacks.
constexpr double kLeftForStacks = 0.3;
// Once they run part of the time, stacks may have this much.
constexpr double kMostForStacks = 0.6;
constexpr double kHighestPartDuty = 0.75;

constexpr double kManyRows = 3000;

// Shares of the full pace.
struct Scales {
  double samples = 1;
  double waits = 1;
};

// Samples have a right to two thirds and waits to one, and each may use what the other leaves.
Scales share_out(double allowance, double samples, double waits) {
  const auto scale = [allowance](double demand, double right, double other) {
    const double room = std::max(allowance * right, allowance - other);
    return demand <= std::max(room, 0.0) ? 1 : std::max(room, 0.0) / demand;
  };
  return {scale(samples, 2.0 / 3, waits), scale(waits, 1.0 / 3, samples)};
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
  const double wait_share = costs.wait_rows / (costs.sample_rows + costs.wait_rows + 1);

  const double sampled = elapsed * rate_scale(pace_, budget_.full);
  sample_cores_.add((costs.samples.count() + daemon * (1 - wait_share)) / sampled);
  sample_rows_.add(costs.sample_rows / sampled);
  // Between bursts there is nothing to learn about the hooks.
  if (const double hooked = costs.hooked.count(); hooked > 0.02) {
    const double picked = hooked * wait_scale(pace_, budget_.full);
    wait_cores_.add((costs.waits.count() + daemon * wait_share) / picked);
    wait_rows_.add(costs.wait_rows / picked);
    switch_cores_.add(costs.switches.count() / hooked);
  }
  worker_cores_ -= (costs.workers / costs.elapsed - worker_cores_) * std::expm1(-elapsed / kWorkerHorizon);
  merging_cores_ -= (costs.merging / costs.elapsed - merging_cores_) * std::expm1(-elapsed / kMergingHorizon);

  window_.seconds += elapsed;
  window_.rows += costs.sample_rows + costs.wait_rows + costs.long_wait_rows;
  window_.long_wait_rows += costs.long_wait_rows;
}

// Neither the rate nor the threshold lowers the cost of a switch, but gaps lose rare stalls, so they come
// last.
double Controller::choose_duty(double allowance) const {
  const double switches = switch_cores_.value();
  const double margin = pace_.duty < 1 ? 0.8 : 1;
  const double stacks = sample_cores_.value() + wait_cores_.value();
  if (switches <= margin * std::max(0.0, allowance - std::min(stacks, kLeftForStacks * allowance))) return 1;
  const double part_stacks = sample_cores_.value() + wait_cores_.value() * pace_.duty;
  const double room = allowance - std::min(part_stacks, kMostForStacks * allowance);
  return std::clamp(room / switches, kFloorPace.duty, kHighestPartDuty);
}

void Controller::step(const Costs& costs) {
  if (costs.elapsed.count() <= 0) return;
  measure(costs);
  const Pace& full = budget_.full;
  const double cores = std::max(0.0, kAim * budget_.cores - worker_cores_ - merging_cores_);
  const double rows = (kAim * budget_.bytes_per_second - long_wait_bytes_) / bytes_per_row_;

  // Hooks that have become cheap go on at once, since every gap loses stalls.
  const double duty = choose_duty(cores);
  pace_.duty = duty == 1 ? 1 : approach(pace_.duty, duty);
  const Scales by_cpu = share_out(cores - switch_cores_.value() * pace_.duty, sample_cores_.value(),
                                  wait_cores_.value() * pace_.duty);
  const Scales by_disk = share_out(rows, sample_rows_.value(), wait_rows_.value() * pace_.duty);

  const double rate = approach(rate_scale(pace_, full), std::min(by_cpu.samples, by_disk.samples));
  pace_.frequency =
      std::max<uint32_t>(std::lround(rate * full.frequency), std::min(kFloorPace.frequency, full.frequency));
  const double waits = std::max(approach(wait_scale(pace_, full), std::min(by_cpu.waits, by_disk.waits)),
                                wait_scale(kFloorPace, full));
  pace_.threshold = std::max(
      full.threshold,
      std::chrono::nanoseconds(std::chrono::round<std::chrono::microseconds>(full.threshold / waits)));
  if (waits >= 1) pace_.threshold = full.threshold;

  const double cpu_scale = std::min({by_cpu.samples, by_cpu.waits, duty});
  const double disk_scale = std::min(by_disk.samples, by_disk.waits);
  if (pace_ == full) {
    limit_ = {};
  } else if (std::min(cpu_scale, disk_scale) < 1) {
    limit_ = cpu_scale <= disk_scale ? "cpu" : "disk_per_day";
  }
}

void Controller::note_window(double bytes) {
  const WindowTally window = std::exchange(window_, {});
  if (window.rows == 0 || window.seconds <= 0) return;
  // A small window is mostly names, and says little about what more rows would add. So does one that a user
  // has cut short.
  const bool is_whole =
      Seconds(window.seconds) > budget_.window / 2 || window.rows - window.long_wait_rows > kManyRows;
  const bool is_telling = is_whole && bytes > budget_.bytes_per_second * window.seconds / 4;
  bytes_per_row_ = is_telling ? bytes / window.rows : std::min(bytes_per_row_, bytes / window.rows);
  if (is_whole) long_wait_bytes_ = bytes_per_row_ * window.long_wait_rows / window.seconds;
}

}  // namespace wick
