#include "runtimes/parked/parked_waits.h"

#include <algorithm>

#include "profile/schema.h"
#include "profile/stalls.h"
#include "runtimes/parked/parked_label.h"
#include "runtimes/parked/pause_label.h"
#include "runtimes/parked/wait_history.h"

namespace wick {

void judge_stalls(Profile& profile) {
  if (std::ranges::count(profile.strings, kLabels.stall.name) == 0) return;
  std::vector<bool> is_used(profile.label_sets.size());
  for (const Sample& sample : profile.samples) is_used[sample.labels] = true;
  for (LabelSetId labels = 0; labels < is_used.size(); ++labels) {
    if (!is_used[labels] || parked_label(profile, labels)) continue;
    const std::optional<StallLabels> stall = stall_labels(profile, labels);
    if (stall && stall->kind != StallKind::kRunqueue) {
      label_pauses(profile);
      label_parked(profile, WaitHistory().judge(profile));
      return;
    }
  }
}

bool ParkedWaits::is_parked(const Sample& sample) {
  if (const std::optional<bool> label = parked_label(profile_, sample.labels)) return *label;
  if (!parked_) {
    parked_.emplace();
    const std::vector<bool> rows = WaitHistory().judge(profile_);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (rows[i]) parked_->emplace(profile_.samples[i].stack, profile_.samples[i].labels);
    }
  }
  return parked_->contains({sample.stack, sample.labels});
}

}  // namespace wick
