#include "runtimes/parked/parked_label.h"

#include <algorithm>
#include <array>

#include "profile/intern.h"
#include "profile/schema.h"

namespace wick {

LabelSetId add_set_with(Profile& profile, LabelSetId labels, const Label& label) {
  std::vector<Label> set = profile.label_sets[labels];
  std::erase_if(set, [&label](const Label& other) { return other.key == label.key; });
  set.insert(std::ranges::upper_bound(set, label.key, {}, &Label::key), label);
  profile.label_sets.push_back(std::move(set));
  return static_cast<LabelSetId>(profile.label_sets.size() - 1);
}

void label_parked(Profile& profile, const std::vector<bool>& parked) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < profile.columns.size(); ++i) {
    const std::string& name = profile.columns[i].name;
    if (name == kColumns.blocked || name == kColumns.overrun) columns.push_back(i);
  }
  if (columns.empty()) return;
  const StringId key = intern(profile, kLabels.parked);
  const std::array<StringId, 2> texts = {intern(profile, "no"), intern(profile, "yes")};
  std::vector<std::array<std::optional<LabelSetId>, 2>> made(profile.label_sets.size());
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    if (std::ranges::all_of(columns, [&](size_t column) { return profile.values_of(i)[column] == 0; }))
      continue;
    LabelSetId& labels = profile.samples[i].labels;
    if (parked_label(profile, labels)) continue;
    const size_t verdict = parked[i] ? 1 : 0;
    std::optional<LabelSetId>& labelled = made[labels][verdict];
    if (!labelled) labelled = add_set_with(profile, labels, {.key = key, .text = texts[verdict]});
    labels = *labelled;
  }
}

std::optional<bool> parked_label(const Profile& profile, LabelSetId labels) {
  for (const Label& label : profile.label_sets[labels]) {
    if (profile.strings[label.key] != kLabels.parked) continue;
    const std::string& text = profile.strings[label.text];
    if (text == "yes" || text == "no") return text == "yes";
  }
  return std::nullopt;
}

}  // namespace wick
