#include "analysis/code/runners.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/code/known_time.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

}  // namespace

void Runners::add(const Runners& other) {
  users.insert(other.users.begin(), other.users.end());
  is_contained |= other.is_contained;
  is_recorded |= other.is_recorded;
  ran_by = std::min(ran_by, other.ran_by);
}

SampleRunners::SampleRunners(const Profile& profile)
    : profile_(profile),
      is_of_this_host_(profile.metadata.host == host_name()),
      by_labels_(profile.label_sets.size()) {}

Runners SampleRunners::of_labels(LabelSetId labels) const {
  const Label* const uid = find_label(profile_, labels, kLabels.host_uid);
  const bool is_known = is_of_this_host_ && uid != nullptr && uid->text == 0 && uid->number >= 0 &&
                        uid->number < int64_t{kAnyone};
  // Without root, another tool can profile only its user's own programs.
  const uid_t presumed = profile_.metadata.host.empty() && ::geteuid() != 0 ? ::geteuid() : kAnyone;
  return {.users = {is_known ? static_cast<uid_t>(uid->number) : presumed},
          .is_contained = uid != nullptr ? uid->number == kInOtherRoot
                                         : find_label(profile_, labels, kLabels.container) != nullptr,
          .is_recorded = !profile_.metadata.host.empty(),
          .ran_by = date_or_never(profile_.start + profile_.duration)};
}

void SampleRunners::add(const Sample& sample, Runners& runners) {
  std::optional<Runners>& known = by_labels_[sample.labels];
  runners.add(known ? *known : known.emplace(of_labels(sample.labels)));
  const UnixSecond second = std::max(sample.time, sample.until);
  if (second > kNoTime && second < second_of(runners.ran_by))
    runners.ran_by = std::min(runners.ran_by, date_or_never(second + std::chrono::seconds(1)));
}

std::vector<bool> find_launchers(const Profile& profile) {
  std::map<LabelSetId, int64_t> wicks;  // Their pids.
  std::set<int64_t> other_pids;
  for (LabelSetId id = 0; id < profile.label_sets.size(); ++id) {
    const Label* const pid = find_label(profile, id, kLabels.pid);
    const Label* const program = find_label(profile, id, kLabels.exe);
    if (pid == nullptr || program == nullptr) continue;
    if (profile.strings[program->text].ends_with("/wick")) {
      wicks[id] = pid->number;
    } else {
      other_pids.insert(pid->number);
    }
  }
  std::vector<bool> is_launcher(profile.label_sets.size());
  for (const auto& [id, pid] : wicks) is_launcher[id] = other_pids.contains(pid);
  return is_launcher;
}

}  // namespace wick
