// Which CPUs are sampled. The others get no timer, no event and no walk of a stack.
#pragma once

#include <optional>
#include <string>

#include "daemon/kernel/host_cpus.h"

namespace wick {

struct CpuChoice {
  CpuSet sampled;  // These two make up the CPUs that are online.
  CpuSet left_alone;
  bool is_listed = false;

  // For `wick status`.
  [[nodiscard]] std::string state() const;
  bool operator==(const CpuChoice&) const = default;
};

// Those of sampling.cpus. Without that list, those that are not isolated or that a recording has `followed`
// its targets to.
CpuChoice choose_cpus(const HostCpus& host, const std::optional<CpuSet>& listed, const CpuSet& followed = {});

}  // namespace wick
