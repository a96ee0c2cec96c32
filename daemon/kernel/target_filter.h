// Keeps the kernel side's idea of which processes to sample in step with the configured targets.
#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "bpf/shared.h"
#include "daemon/config/config.h"

namespace wick {

class Programs;

class TargetFilter {
 public:
  explicit TargetFilter(const Programs& programs) : programs_(programs) {}

  Result<> set(const Targets& targets);

  // A service's cgroup is made anew, with another id, each time it starts. Call this once a second.
  void refresh_cgroups();

  // Whether a count belongs to a target. Globs are matched here, and the kernel side remembers the verdict.
  bool admits(const wick_count_key& key);

 private:
  Result<> set_pids(const std::vector<pid_t>& pids);
  void forget_names();

  const Programs& programs_;
  Targets targets_;
  std::vector<Fd> hooks_;
  std::vector<uint64_t> cgroup_ids_;
};

}  // namespace wick
