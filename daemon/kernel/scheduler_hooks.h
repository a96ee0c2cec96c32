// Switches the scheduler's hooks on and off. Off-CPU time needs the wake-up hook and the resume hook, and is
// better with the switch hook. Counters need that one alone.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/result.h"
#include "daemon/budget/pace.h"
#include "daemon/config/config.h"
#include "daemon/kernel/programs.h"

namespace wick {

class SchedulerHooks {
 public:
  explicit SchedulerHooks(const Programs& programs) : programs_(programs) {}

  // For the next start().
  void want(const OffCpuConfig& waits, uint32_t counters);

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

  // Takes effect at once, or else at the next start().
  Result<> set_pace(const Pace& pace);

  // Makes scans credit the open waits that are no stalls too, which no hook is going to see the end of.
  void prepare_to_stop() const { programs_.control().is_last_scan = 1; }

  [[nodiscard]] bool records_waits() const { return waits_.enabled && !unavailable_; }
  [[nodiscard]] const std::optional<Error>& unavailable() const { return unavailable_; }
  [[nodiscard]] std::string state() const;

 private:
  [[nodiscard]] Result<Link> attach_resume() const;
  Result<> track_switches();

  const Programs& programs_;
  OffCpuConfig waits_{.enabled = false};
  Pace pace_;
  bool is_started_ = false;
  bool spares_cpus_ = false;
  uint32_t counters_ = 0;
  std::optional<Error> unavailable_;
  Link switch_;
  Link waking_;
  Link resume_;
};

}  // namespace wick
