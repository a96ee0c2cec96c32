#include "daemon/kernel/target_filter.h"

#include <bpf/bpf.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "bpf/skeleton.h"
#include "daemon/kernel/programs.h"

namespace wick {
namespace {

constexpr __u8 kYes = 1;

void clear_map(const bpf_map* map) {
  std::array<char, sizeof(wick_name)> key{};  // The largest key.
  while (bpf_map_get_next_key(bpf_map__fd(map), nullptr, key.data()) == 0) {
    bpf_map_delete_elem(bpf_map__fd(map), key.data());
  }
}

Result<> check_cgroup(const std::string& folder) {
  struct statfs filesystem{};
  if (::statfs(folder.c_str(), &filesystem) != 0) {
    spdlog::warn("the target cgroup {} does not exist; it will be sampled once it does", folder);
  } else if (filesystem.f_type != CGROUP2_SUPER_MAGIC) {
    return fail(fmt::format("the target {} is not a cgroup v2 folder", folder),
                "name a folder below the mount point that `findmnt -t cgroup2` shows");
  }
  return {};
}

}  // namespace

Result<> TargetFilter::set(const Targets& targets) {
  for (const std::string& folder : targets.cgroups) WICK_CHECK(check_cgroup(folder));
  // Descendants whose parents have exited cannot be found again, so an unchanged list is left alone.
  if (targets.pids != targets_.pids) WICK_CHECK(set_pids(targets.pids));
  targets_ = targets;
  refresh_cgroups();
  forget_names();
  programs_.control().targets = (targets.pids.empty() ? 0 : WICK_TARGET_PIDS) |
                                (targets.cgroups.empty() ? 0 : WICK_TARGET_CGROUPS) |
                                (targets.comms.empty() ? 0 : WICK_TARGET_COMMS);
  return {};
}

Result<> TargetFilter::set_pids(const std::vector<pid_t>& pids) {
  const sampler_bpf& skeleton = programs_.skeleton();
  hooks_.clear();
  clear_map(skeleton.maps.named_pids);
  clear_map(skeleton.maps.target_pids);
  if (pids.empty()) return {};

  for (const pid_t pid : pids) {
    if (::tgkill(pid, pid, 0) != 0 && errno == ESRCH)
      spdlog::warn("the target process {} does not exist", pid);
    if (bpf_map_update_elem(bpf_map__fd(skeleton.maps.named_pids), &pid, &kYes, BPF_ANY) != 0) {
      return fail_errno("cannot store the target pids", "name fewer, or name their cgroup");
    }
  }
  hooks_.push_back(WICK_TRY(attach(skeleton.progs.on_free)));
  hooks_.push_back(WICK_TRY(attach(skeleton.progs.on_fork)));
  // The second pass finds a child that was forked just before the first pass reached its parent.
  for (int pass = 0; pass < 2; ++pass) WICK_CHECK(iterate(skeleton.progs.find_descendants));
  return {};
}

void TargetFilter::refresh_cgroups() {
  std::vector<uint64_t> ids;
  for (const std::string& folder : targets_.cgroups) {
    if (struct stat status{}; ::stat(folder.c_str(), &status) == 0) ids.push_back(status.st_ino);
  }
  if (ids == cgroup_ids_) return;
  const int map = bpf_map__fd(programs_.skeleton().maps.target_cgroups);
  for (const uint64_t id : cgroup_ids_) {
    if (std::ranges::find(ids, id) == ids.end()) bpf_map_delete_elem(map, &id);
  }
  for (const uint64_t id : ids) {
    if (bpf_map_update_elem(map, &id, &kYes, BPF_ANY) != 0)
      spdlog::warn("too many target cgroups: name a parent");
  }
  cgroup_ids_ = std::move(ids);
}

void TargetFilter::forget_names() { clear_map(programs_.skeleton().maps.target_comms); }

bool TargetFilter::admits(const wick_count_key& key) {
  if (key.if_name_matches == 0) return true;
  const __u8 matches = std::ranges::any_of(
      targets_.comms, [&](const std::string& glob) { return ::fnmatch(glob.c_str(), key.comm, 0) == 0; });
  const int map = bpf_map__fd(programs_.skeleton().maps.target_comms);
  if (bpf_map_update_elem(map, key.comm, &matches, BPF_ANY) != 0) forget_names();  // Full.
  return matches != 0;
}

}  // namespace wick
