// Keeps the kernel side's idea of which processes to sample in step with the configured targets.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "bpf/shared.h"
#include "daemon/config/config.h"
#include "daemon/kernel/programs.h"

namespace wick {

class TargetFilter {
 public:
  explicit TargetFilter(const Programs& programs) : programs_(programs) {}

  // The first half of a change of targets: all that can fail. What is sampled stays as it is.
  Result<> prepare(const Targets& targets);
  void set(const Targets& targets);

  // A service's cgroup is made anew, with another id, each time it starts. Call this once a second.
  void refresh();

  // The counts that belong to targets. Globs are matched here, and the kernel side remembers the verdict.
  // A wake-up by a thread that turns out to be no target is marked as wanted only if it is an interrupt's.
  template <typename Record>
  std::vector<Record> admitted(std::vector<Record> counts) {
    size_t kept = 0;
    for (Record& count : counts) {
      if (admits(count.key)) counts[kept++] = count;
    }
    counts.resize(kept);
    return counts;
  }

  // Whether only pids are named, and neither they nor any descendant is alive.
  [[nodiscard]] bool all_have_exited() const;

 private:
  void refresh_cgroups();
  void find_descendants();
  void set_pids(const std::vector<pid_t>& pids);
  void forget_names();
  bool admits(wick_count_key& key);
  bool matches(const char* name);

  const Programs& programs_;
  Targets targets_;
  Link exit_hook_;
  bool lacks_descendants_ = false;
  std::vector<uint64_t> cgroup_ids_;
};

}  // namespace wick
