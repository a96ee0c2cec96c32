// Sets of CPUs, written as the kernel and taskset write them: 0-3,8.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

using CpuSet = std::set<uint32_t>;

inline constexpr uint32_t kMaxCpus = 8192;  // Linux's own limit.

// Never empty.
Result<CpuSet> parse_cpus(std::string_view text);
std::string format_cpus(const CpuSet& cpus);

// From a file in sysfs. Empty if it is missing, as on a kernel without the feature, or says "" or "(null)".
CpuSet read_cpus(const std::string& path, const CpuSet& if_unreadable = {});

CpuSet in_both(const CpuSet& cpus, const CpuSet& others);
CpuSet without(const CpuSet& cpus, const CpuSet& others);

}  // namespace wick
