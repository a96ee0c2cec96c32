// Switches the scheduler's hooks on and off. Off-CPU time needs all of them, and counters the switch alone.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "daemon/config/config.h"
#include "daemon/kernel/programs.h"

namespace wick {

class SchedulerHooks {
 public:
  explicit SchedulerHooks(const Programs& programs) : programs_(programs) {}

  // Also begins to account for the threads that are there already, so call it after any change of targets.
  // A kernel without a resume hook is no error: off-CPU time stays off.
  Result<> set(const OffCpuConfig& off_cpu, bool has_counters);

  [[nodiscard]] bool records_waits() const { return resume_ != nullptr; }
  [[nodiscard]] const std::string& state() const { return state_; }

 private:
  [[nodiscard]] Result<Link> attach_resume() const;

  const Programs& programs_;
  Link switch_;
  Link waking_;
  Link resume_;
  std::string state_;
};

}  // namespace wick
