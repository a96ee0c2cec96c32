// What this process may do, given its capabilities and the host's settings, and which features that costs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "daemon/diagnosis/finding.h"

namespace wick {

struct Rights {
  std::optional<Error> unreadable;  // The rest then says nothing.
  uint64_t capabilities = 0;        // The effective ones, a bit each.
  bool is_root = false;
  bool in_user_namespace = false;
  bool has_foreign_proc = false;  // /proc numbers processes as an outer pid namespace does.
  bool is_debian_kernel = false;  // Upstream, no level of perf_event_paranoid stops CAP_PERFMON.
  int perf_event_paranoid = 2;
  int kptr_restrict = 0;
  int ptrace_scope = 0;
  std::string lockdown = "none";

  [[nodiscard]] bool has(int capability) const { return (capabilities >> capability & 1) != 0; }
};

// From the /proc and /sys below `root`. A setting that this kernel lacks keeps its default.
Rights read_rights(const std::string& root = "");

// A finding for each right that is missing. If the first is a failure, it is the only one.
std::vector<HealthFinding> examine(const Rights& rights);

}  // namespace wick
