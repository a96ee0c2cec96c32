#include "daemon/kernel/host_cpus.h"

#include <fmt/core.h>
#include <sched.h>

#include <array>

namespace wick {
namespace {

using Mask = std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE>;

}  // namespace

HostCpus read_host_cpus(const HostCpus& before, const std::string& root) {
  HostCpus cpus{.online = read_cpus(root + "/sys/devices/system/cpu/online", before.online)};
  for (const char* file : {"/sys/devices/system/cpu/isolated", "/sys/devices/system/cpu/nohz_full",
                           "/sys/fs/cgroup/cpuset.cpus.isolated"})
    cpus.isolated.merge(read_cpus(root + file, before.isolated));
  return cpus;
}

std::string CpuChoice::state() const {
  if (left_alone.empty()) return format_cpus(sampled);
  return fmt::format("{}; nothing is recorded on {} ({})", sampled.empty() ? "none" : format_cpus(sampled),
                     format_cpus(left_alone),
                     is_listed ? "not in sampling.cpus" : "isolated; list it in sampling.cpus to sample it");
}

CpuChoice choose_cpus(const HostCpus& host, const std::optional<CpuSet>& listed, const CpuSet& followed) {
  const CpuSet sampled =
      listed ? in_both(host.online, *listed) : without(host.online, without(host.isolated, followed));
  return {sampled, without(host.online, sampled), listed.has_value()};
}

CpuSet allowed_cpus() {
  Mask mask{};
  ::sched_getaffinity(0, sizeof(mask), mask.data());
  CpuSet cpus;
  for (uint32_t cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

void allow_cpus(const CpuSet& cpus) {
  if (cpus.empty() || cpus == allowed_cpus()) return;
  Mask mask{};
  for (const uint32_t cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
  ::sched_setaffinity(0, sizeof(mask), mask.data());
}

}  // namespace wick
