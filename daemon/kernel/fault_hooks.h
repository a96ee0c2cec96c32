// Runs the program that samples page faults: at the kernel's tracepoints, or else by an event on each CPU.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "daemon/kernel/programs.h"

namespace wick {

class FaultHooks {
 public:
  explicit FaultHooks(const Programs& programs) : programs_(programs) {}

  // With no CPUs it stops. What fails is tried again at the next call.
  // A rest takes the hooks away too, but growth is still followed.
  void run_on(const CpuSet& cpus, bool rests);
  // These have been offline, which ends their events.
  void forget(const CpuSet& cpus);

  [[nodiscard]] std::string state() const;

 private:
  Result<> attach_tracepoints();
  Result<> open_events(const CpuSet& cpus);

  const Programs& programs_;
  std::vector<Link> links_;
  std::map<uint32_t, Fd> events_;  // By CPU. A link holds its event.
  std::optional<Error> fault_;
  bool rests_ = false;
};

}  // namespace wick
