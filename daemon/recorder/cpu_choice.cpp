#include "daemon/recorder/cpu_choice.h"

#include <fmt/core.h>

namespace wick {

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

}  // namespace wick
