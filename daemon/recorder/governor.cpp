#include "daemon/recorder/governor.h"

#include <fmt/core.h>

#include "base/units.h"

namespace wick {
namespace {

// The controller takes seconds to see a flood of stalls. Until then, no process gets more than the whole
// budget.
constexpr Seconds kCheapestStall = std::chrono::microseconds(20);

constexpr Seconds kLongestLook = std::chrono::seconds(10);
constexpr Seconds kMostSaved = std::chrono::seconds(30);
constexpr uint32_t kCloser = 4;

// The hook on page faults may take this much of the CPU budget, and so many seconds' worth ahead. Then it
// rests.
constexpr double kShareForFaults = 0.4;
constexpr Seconds kMostFaultDebt = std::chrono::seconds(10);
constexpr Seconds kLeastFaultRest = std::chrono::seconds(1);

}  // namespace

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

void Governor::look_closer() {
  // The first second is spent before its cost is known.
  if (!is_adapting() || limit() == "disk_per_day" || saved_.count() < kCloser * budget_.cores) return;
  look_left_ = kLongestLook;
  has_looked_ = true;
}

void Governor::note_rows(const Drain& drain) {
  for (const Count& count : drain.counts) {
    const uint16_t flags = count.key.flags;
    const bool is_of_process = count.key.kind >= WICK_KIND_RSS;
    if (!is_wait(count.key) && !is_of_process) {
      const ptrdiff_t slots = WICK_SLOTS - std::ranges::count(count.value.slots, 0);
      costs_.sample_rows += static_cast<double>(std::max<ptrdiff_t>(1, slots));
    } else if (is_of_process || (flags & (WICK_ONGOING | WICK_THINNED)) != 0 ||
               count.key.kind == WICK_KIND_OVERRUN) {
      ++costs_.fixed_rows;
    } else if (count.stall.began != 0) {
      ++((flags & WICK_REPEATED) != 0 ? costs_.idle_stalls : costs_.real_stalls).kept;
    } else if ((flags & WICK_ENDS_A_STALL) == 0) {
      ++costs_.wait_rows;
    }
  }
  const auto lost = [&](const char* cause) { return drain.lost.contains(cause) ? drain.lost.at(cause) : 0; };
  costs_.real_stalls.thinned += static_cast<double>(lost(kThinnedStalls));
  costs_.idle_stalls.thinned += static_cast<double>(lost(kThinnedIdleWaits));
}

void Governor::note_window(size_t bytes, bool is_telling) {
  if (!controller_) return;
  if (std::exchange(has_looked_, is_looking_closer()) || !is_telling) controller_->forget_window();
  controller_->note_window(static_cast<double>(bytes));
}

// The first call only sets the base, so that loading the programs is not held against the rate.
void Governor::step(std::chrono::steady_clock::time_point now, const Spent& spent) {
  const Spent before = std::exchange(spent_, spent);
  Costs costs = std::exchange(costs_, {});
  costs.elapsed = now - std::exchange(last_step_, now).value_or(now);
  costs.samples = spent.kernel.samples - before.kernel.samples;
  costs.stalls = spent.kernel.stalls - before.kernel.stalls;
  costs.waits = std::max<Seconds>(spent.kernel.waits - before.kernel.waits - costs.stalls, {});
  costs.scans = spent.scans - before.scans;
  costs.switches = spent.kernel.switches - before.kernel.switches;
  // The two are read at different moments, and a worker's time is not seen while it is being restarted.
  costs.daemon =
      std::max<Seconds>(spent.daemon - before.daemon - costs.scans - (spent.queries - before.queries), {});
  const Seconds faults = spent.kernel.faults - before.kernel.faults;
  costs.scans += faults;
  fault_debt_ =
      is_adapting()
          ? std::max(fault_debt_ + faults / (kShareForFaults * budget_.cores) - costs.elapsed, Seconds())
          : Seconds();
  rests_faults_ = fault_debt_ > kMostFaultDebt - (rests_faults_ ? kLeastFaultRest : Seconds());
  costs.workers = std::max<Seconds>(spent.workers - before.workers, {});
  costs.merging = spent.merging - before.merging;
  if (is_adapting() && !is_looking_closer()) controller_->step(costs);

  const Seconds all = costs.samples + costs.waits + costs.stalls + costs.switches + costs.daemon +
                      costs.workers + costs.scans + costs.merging;
  saved_ = std::clamp(saved_ + budget_.cores * costs.elapsed - all, Seconds(), budget_.cores * kMostSaved);
  look_left_ = saved_ < all - budget_.cores * costs.elapsed ? Seconds() : look_left_ - costs.elapsed;
}

Pace Governor::pace() const {
  if (mode_.boost != 0) return {mode_.boost, budget_.full.threshold};
  if (!controller_) return budget_.full;
  Pace pace = controller_->pace();
  pace.samples_faults = !rests_faults_;
  if (is_looking_closer()) {
    pace.frequency = std::min(pace.frequency * kCloser, kMaxFrequency);
    pace.threshold = std::max(pace.threshold / kCloser, kMinOffCpuThreshold);
    pace.stall_rate *= kCloser;
  }
  const double most = std::max(budget_.cores / kCheapestStall.count(), kFloorPace.stall_rate);
  for (double* rate : {&pace.stall_rate, &pace.idle_rate}) {
    if (*rate == 0) *rate = most;
  }
  return pace;
}

std::optional<DiskAllowance> Governor::disk_allowance() const {
  return controller_ ? std::optional(DiskAllowance(budget_.bytes_per_second)) : std::nullopt;
}

std::string_view Governor::limit() const { return is_adapting() ? controller_->limit() : std::string_view(); }

std::optional<double> Governor::excessive_hooks() const {
  if (!is_adapting() || controller_->hook_cores() <= budget_.cores) return std::nullopt;
  return controller_->hook_cores();
}

std::string Governor::state() const {
  if (!controller_) return "off";
  if (!is_adapting()) return mode_.is_paused ? "on; paused" : "on; a boost overrides it";
  if (is_looking_closer()) return "on; looking closer for a moment, after a trigger";
  if (limit().empty()) return "on; within the budgets";
  const Pace now = controller_->pace();
  const Pace& full = budget_.full;
  std::string text = fmt::format("on; sampling at {} Hz", now.frequency);
  if (now.frequency < full.frequency) {
    text += fmt::format("{} instead of {}", now.frequency == kFloorPace.frequency ? " (the minimum)" : "",
                        full.frequency);
  }
  if (now.threshold != full.threshold)
    text += ", and estimating waits under " + format_duration(std::min(now.threshold, config_.off_cpu.stall));
  if (now.idle_rate > 0) text += ", and adding up the repeated waits of idle threads";
  if (now.stall_rate > 0)
    text += fmt::format(", and keeping at most {:.0f} stalls a second for each process", now.stall_rate);
  if (!now.tracks_switches) text += ", and not tracking each context switch";
  return fmt::format("{}, to stay within budget.{}", text, limit());
}

}  // namespace wick
