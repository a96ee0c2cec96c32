// Switches the scheduler's hooks on and off. Off-CPU time needs all of them, and counters the switch alone.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/result.h"
#include "daemon/kernel/programs.h"

namespace wick {

class SchedulerHooks {
 public:
  explicit SchedulerHooks(const Programs& programs) : programs_(programs) {}

  // For the next start().
  void want(bool waits, uint32_t counters);

  // Whether some CPUs must not be interrupted. Attaching or detaching a hook patches the kernel's code, which
  // interrupts them all.
  void spare_cpus(bool spares) { spares_cpus_ = spares; }

  // Also begins to account for the threads that are there already, so call it again after any change of
  // targets. A kernel without a resume hook is no error: off-CPU time stays off.
  Result<> start();

  // Attaches what start() would after such a want(), or else nothing. Until then the hooks return at once.
  Result<> prepare(bool waits, bool counters);

  // Detaches them, so that a switch costs nothing.
  void stop();

  // For the gap between two bursts. A hook that cannot be detached without harm stays, and returns at once.
  void rest();

  void set_threshold(std::chrono::nanoseconds threshold);

  // Makes scans credit the open waits below the threshold too, which no hook is going to see the end of.
  void prepare_to_stop() const { programs_.control().is_last_scan = 1; }

  [[nodiscard]] bool records_waits() const { return wants_waits_ && !unavailable_; }
  [[nodiscard]] const std::optional<Error>& unavailable() const { return unavailable_; }
  [[nodiscard]] std::string state() const;

 private:
  [[nodiscard]] Result<Link> attach_resume() const;

  const Programs& programs_;
  bool wants_waits_ = false;
  bool spares_cpus_ = false;
  uint32_t counters_ = 0;
  std::chrono::nanoseconds threshold_{};
  std::optional<Error> unavailable_;
  Link switch_;
  Link waking_;
  Link resume_;
};

}  // namespace wick
