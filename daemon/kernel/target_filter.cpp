#include "daemon/kernel/target_filter.h"

#include <bpf/bpf.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <csignal>

#include "base/task_name.h"
#include "bpf/skeleton.h"

namespace wick {
namespace {

constexpr __u8 kYes = 1;

Result<> check_cgroup(const std::string& folder) {
  struct statfs filesystem{};
  if (::statfs(folder.c_str(), &filesystem) != 0) {
    spdlog::warn("the target cgroup {} does not exist; it will be sampled once it does", folder);
  } else if (filesystem.f_type != CGROUP2_SUPER_MAGIC) {
    return fail(fmt::format("the target {} is not a cgroup v2 directory", folder),
                "name a directory below the mount point that `findmnt -t cgroup2` shows");
  }
  return {};
}

}  // namespace

Result<> TargetFilter::prepare(const Targets& targets) {
  for (const std::string& folder : targets.cgroups) WICK_CHECK(check_cgroup(folder));
  if (targets.pids.empty() || targets.pids == targets_.pids) return {};
  const sampler_bpf& skeleton = programs_.skeleton();
  if (const size_t most = bpf_map__max_entries(skeleton.maps.named_pids); targets.pids.size() > most)
    return fail(fmt::format("there are more than {} target pids", most), "name fewer, or name their cgroup");
  if (!exit_hook_) exit_hook_ = WICK_TRY(attach(skeleton.progs.on_free));
  WICK_CHECK(iterate(skeleton.progs.find_living_targets));  // As set() will.
  return {};
}

void TargetFilter::set(const Targets& targets) {
  if (targets.pids != targets_.pids) set_pids(targets.pids);
  targets_ = targets;
  refresh_cgroups();
  forget_names();
  programs_.control().adopt_all = !targets.cgroups.empty() || !targets.comms.empty();
  programs_.control().targets = (targets.pids.empty() ? 0 : WICK_TARGET_PIDS) |
                                (targets.cgroups.empty() ? 0 : WICK_TARGET_CGROUPS) |
                                (targets.comms.empty() ? 0 : WICK_TARGET_COMMS);
}

void TargetFilter::set_pids(const std::vector<pid_t>& pids) {
  const sampler_bpf& skeleton = programs_.skeleton();
  clear_map(skeleton.maps.named_pids);
  // Descendants whose parents have exited could not be found again, so those of a pid that stays are kept.
  const int descendants = bpf_map__fd(skeleton.maps.target_pids);
  std::vector<pid_t> dropped;
  pid_t process = 0;  // Never in the map, so the first key follows it.
  for (pid_t named = 0; bpf_map_get_next_key(descendants, &process, &process) == 0;) {
    const bool found = bpf_map_lookup_elem(descendants, &process, &named) == 0;
    if (found && std::ranges::find(pids, named) == pids.end()) dropped.push_back(process);
  }
  for (const pid_t pid : dropped) bpf_map_delete_elem(descendants, &pid);
  if (pids.empty()) return exit_hook_.reset();

  for (const pid_t pid : pids) {
    if (::tgkill(pid, pid, 0) != 0 && errno == ESRCH)
      spdlog::warn("the target process {} does not exist", pid);
    if (bpf_map_update_elem(bpf_map__fd(skeleton.maps.named_pids), &pid, &pid, BPF_ANY) != 0)
      spdlog::error("{}", fail_errno(fmt::format("cannot store the target pid {}", pid)).value().text());
  }
  find_descendants();
}

// The second scan finds a child that was forked just before the first scan reached its parent.
void TargetFilter::find_descendants() {
  const bpf_program* program = programs_.skeleton().progs.find_descendants;
  const Result<std::string> found = iterate(program).and_then([&](const auto&) { return iterate(program); });
  if (!std::exchange(lacks_descendants_, !found) && !found)
    spdlog::error("the target processes are not sampled for now: {}", found.error().text());
}

void TargetFilter::refresh() {
  if (lacks_descendants_) find_descendants();
  refresh_cgroups();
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
      spdlog::warn("too many target cgroups: name their parent cgroup instead");
  }
  cgroup_ids_ = std::move(ids);
}

// A look at one named process mostly spares the scan of all threads.
bool TargetFilter::all_have_exited() const {
  const auto finds_none = [this](pid_t tid) {
    return iterate(programs_.skeleton().progs.find_living_targets, tid)
        .map(&std::string::empty)
        .value_or(false);
  };
  return programs_.control().targets == WICK_TARGET_PIDS && finds_none(targets_.pids.front()) &&
         finds_none(0);
}

void TargetFilter::forget_names() { clear_map(programs_.skeleton().maps.target_comms); }

bool TargetFilter::matches(const char* name) {
  const __u8 verdict = std::ranges::any_of(targets_.comms, [&](const std::string& glob) {
    return ::fnmatch(cut_name_glob(glob).c_str(), name, 0) == 0;
  });
  const int map = bpf_map__fd(programs_.skeleton().maps.target_comms);
  if (bpf_map_update_elem(map, name, &verdict, BPF_ANY) != 0) forget_names();  // Full.
  return verdict != 0;
}

bool TargetFilter::admits(wick_count_key& key) {
  if ((key.flags & WICK_IF_OTHER_MATCHES) != 0 && !matches(key.other.text)) return false;
  if ((key.flags & WICK_IF_NAME_MATCHES) == 0 || matches(key.comm)) return true;
  key.flags |= WICK_IF_INTERRUPT;
  return key.kind == WICK_KIND_WAKEUP;
}

}  // namespace wick
