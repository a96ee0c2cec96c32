#include "daemon/recorder/governor.h"

#include <fmt/core.h>

#include "base/units.h"

namespace wick {

bool Governor::set_cpus(size_t cpus) {
  if (cpus == cpus_ || cpus == 0) return false;
  configure(config_, cpus);
  return true;
}

void Governor::configure(const Config& config, size_t cpus) {
  config_ = config;
  cpus_ = cpus;
  const Budget budget{
      .full = {config.sampling.frequency, config.off_cpu.threshold},
      .cores = config.budget.cpu * static_cast<double>(cpus),
      .bytes_per_second = static_cast<double>(disk_per_day(config.budget.disk_per_day, cpus)) / 86'400,
      .window = config.storage.rotate};
  if (std::exchange(budget_, budget) != budget || !controller_) controller_.emplace(budget);
  if (!config.sampling.adaptive) controller_.reset();
}

void Governor::note_rows(const Drain& drain) {
  for (const Count& count : drain.counts) {
    if (!is_wait(count.key)) {
      ++costs_.sample_rows;
    } else {
      ++(count.key.until == 0 ? costs_.wait_rows : costs_.long_wait_rows);
    }
  }
}

void Governor::note_window(size_t bytes, bool is_telling) {
  if (!controller_) return;
  if (!is_telling) controller_->forget_window();
  controller_->note_window(static_cast<double>(bytes));
}

// The first call only sets the base, so that loading the programs is not held against the rate.
void Governor::step(std::chrono::steady_clock::time_point now, const Spent& spent, Seconds hooked) {
  const Spent before = std::exchange(spent_, spent);
  Costs costs = std::exchange(costs_, {});
  costs.elapsed = now - std::exchange(last_step_, now).value_or(now);
  costs.hooked = hooked;
  costs.samples = spent.kernel.samples - before.kernel.samples;
  costs.waits = spent.kernel.waits - before.kernel.waits;
  costs.switches = spent.kernel.switches - before.kernel.switches;
  // The two are read at different moments, and a worker's time is not seen while it is being restarted.
  costs.daemon = std::max<Seconds>(spent.daemon - before.daemon, {});
  costs.workers = std::max<Seconds>(spent.workers - before.workers, {});
  costs.merging = spent.merging - before.merging;
  if (is_adapting()) controller_->step(costs);
}

Pace Governor::pace() const {
  if (mode_.boost != 0) return {mode_.boost, budget_.full.threshold};
  return controller_ ? controller_->pace() : budget_.full;
}

std::optional<DiskAllowance> Governor::disk_allowance() const {
  return controller_ ? std::optional(DiskAllowance(budget_.bytes_per_second)) : std::nullopt;
}

std::string_view Governor::limit() const { return is_adapting() ? controller_->limit() : std::string_view(); }

std::string Governor::state() const {
  if (!controller_) return "off";
  if (!is_adapting()) return mode_.is_paused ? "on; paused" : "on; a boost overrides it";
  if (limit().empty()) return "on; within the budgets";
  const Pace now = pace();
  const Pace& full = budget_.full;
  std::string text = fmt::format("on; sampling at {} Hz", now.frequency);
  if (now.frequency < full.frequency) {
    text += fmt::format("{} instead of {}", now.frequency == kFloorPace.frequency ? " (the minimum)" : "",
                        full.frequency);
  }
  if (now.threshold != full.threshold)
    text += ", and estimating waits under " + format_duration(now.threshold);
  if (now.duty < 1) text += fmt::format(", and recording waits {:.0f}% of the time", 100 * now.duty);
  return fmt::format("{}, to stay within budget.{}", text, limit());
}

}  // namespace wick
