#include "base/cpu_set.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "base/fd.h"
#include "base/text.h"

namespace wick {

Result<CpuSet> parse_cpus(std::string_view text) {
  std::bitset<kMaxCpus> listed;
  for (const absl::string_view item : absl::StrSplit(std::string(text), ',')) {
    const size_t dash = item.find('-');
    uint32_t first = 0;
    uint32_t last = 0;
    if (!absl::SimpleAtoi(item.substr(0, dash), &first) ||
        !absl::SimpleAtoi(dash == absl::string_view::npos ? item : item.substr(dash + 1), &last) ||
        first > last || last >= kMaxCpus) {
      return fail(quote(text) + " is not a list of CPUs",
                  fmt::format("write it like 0-3,8, with numbers below {}", kMaxCpus));
    }
    listed |= ~std::bitset<kMaxCpus>() >> (kMaxCpus - 1 - (last - first)) << first;
  }
  CpuSet cpus;
  for (uint32_t cpu = 0, count = listed.count(); cpus.size() < count; ++cpu) {
    if (listed[cpu]) cpus.insert(cpus.end(), cpu);
  }
  return cpus;
}

std::string format_cpus(const CpuSet& cpus) {
  std::string text;
  for (const uint32_t cpu : cpus) {
    if (!cpus.contains(cpu - 1)) {
      text += fmt::format("{}{}", text.empty() ? "" : ",", cpu);
    } else if (!cpus.contains(cpu + 1)) {
      text += fmt::format("-{}", cpu);
    }
  }
  return text;
}

CpuSet read_cpus(const std::string& path, const CpuSet& if_unreadable) {
  const Result<std::string> text = read_file(path, 1 << 16);
  if (!text && text.error().code != ENOENT) return if_unreadable;
  return text.and_then(parse_cpus).value_or(CpuSet());
}

CpuSet in_both(const CpuSet& cpus, const CpuSet& others) {
  CpuSet both;
  std::ranges::set_intersection(cpus, others, std::inserter(both, both.end()));
  return both;
}

CpuSet without(const CpuSet& cpus, const CpuSet& others) {
  CpuSet rest;
  std::ranges::set_difference(cpus, others, std::inserter(rest, rest.end()));
  return rest;
}

}  // namespace wick
