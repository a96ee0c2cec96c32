// Which CPUs the host has set aside for work that must not be interrupted, and keeping Wick off them. A CPU
// that is left alone gets no timer, no event and no walk of a stack.
#pragma once

#include <optional>
#include <string>

#include "base/cpu_set.h"

namespace wick {

struct HostCpus {
  CpuSet online;
  CpuSet isolated;  // By isolcpus, nohz_full or an isolated cpuset partition.
};

// From the /sys below `root`. What cannot be read just now, as for lack of descriptors, stays as it was
// `before`.
HostCpus read_host_cpus(const HostCpus& before = {}, const std::string& root = "");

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

// Where the calling thread may run.
CpuSet allowed_cpus();

// For the calling thread, and the threads and processes that it starts. An empty set changes nothing.
void allow_cpus(const CpuSet& cpus);

// Likewise. A thread that was confined to isolated CPUs stays there.
inline void keep_off_isolated_cpus() { allow_cpus(without(allowed_cpus(), read_host_cpus().isolated)); }

}  // namespace wick
