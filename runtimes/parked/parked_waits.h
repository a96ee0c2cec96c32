// Tells threads that are parked, waiting for work, from threads that are held up in the middle of it.
//
// The daemon has labelled its rows, from a history that outlasts a window. Other rows are judged by the same
// rules from their profile alone, so no filter should have cut it yet.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <utility>

#include "profile/profile.h"

namespace wick {

// Labels a profile that has stalls without a verdict, such as a recording, for reports that get only a part
// of it.
void judge_stalls(Profile& profile);

class ParkedWaits {
 public:
  explicit ParkedWaits(const Profile& profile) : profile_(profile) {}

  // Whether the sample's blocked time is that of a parked thread, or its running stall that of a batch job.
  bool is_parked(const Sample& sample);

 private:
  const Profile& profile_;
  // Made when the first row without the label needs it.
  std::optional<absl::flat_hash_set<std::pair<StackId, LabelSetId>>> parked_;
};

}  // namespace wick
