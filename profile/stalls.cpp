#include "profile/stalls.h"

#include <algorithm>

#include "profile/schema.h"

namespace wick {

std::optional<StallKind> stall_kind(std::string_view name) {
  const auto* const found = std::ranges::find(kStallKindNames, name);
  if (found == kStallKindNames.end()) return std::nullopt;
  return static_cast<StallKind>(found - kStallKindNames.begin());
}

Pause pause_named(std::string_view name) {
  const auto* const found = std::ranges::find(kPauseNames, name);
  return found != kPauseNames.end() ? static_cast<Pause>(found - kPauseNames.begin()) : Pause::kNone;
}

std::optional<StallLabels> stall_labels(const Profile& profile, LabelSetId labels) {
  StallLabels stall;
  std::optional<StallKind> kind;
  for (const Label& label : profile.label_sets[labels]) {
    const std::string_view key = profile.strings[label.key];
    if (key == kLabels.stall) kind = stall_kind(profile.strings[label.text]);
    if (key == kLabels.pid) stall.pid = label.number;
    if (key == kLabels.tid) stall.tid = label.number;
    if (key == kLabels.ongoing) stall.is_ongoing = profile.strings[label.text] == "yes";
    if (key == kLabels.pause) stall.pause = pause_named(profile.strings[label.text]);
    if (key == kLabels.began_us && label.number > 0 && label.number < INT64_MAX / 1000)
      stall.began = WallTime(std::chrono::microseconds(label.number));
  }
  if (!kind) return std::nullopt;
  stall.kind = *kind;
  return stall;
}

StallRows::StallRows(const Profile& profile) {
  if (std::ranges::count(profile.strings, kLabels.stall.name) == 0) return;
  labels_.reserve(profile.label_sets.size());
  for (LabelSetId id = 0; id < profile.label_sets.size(); ++id) labels_.push_back(stall_labels(profile, id));
}

}  // namespace wick
