#include "analysis/code/launcher.h"

#include <map>
#include <set>

#include "analysis/query/names.h"
#include "profile/schema.h"

namespace wick {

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
