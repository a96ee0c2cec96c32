#include "web/server/contents.h"

#include <nlohmann/json.hpp>

namespace wick {

void Contents::add(const Profile& profile) {
  for (const Column& column : profile.columns) columns_.insert(column.name);
  if (!profile.metadata.host.empty()) hosts_.insert(profile.metadata.host);
  std::vector<bool> is_seen(profile.strings.size());
  for (const std::vector<Label>& labels : profile.label_sets) {
    for (const Label& label : labels) {
      if (!is_seen[label.key]) labels_.insert(profile.strings[label.key]);
      is_seen[label.key] = true;
    }
  }
}

void Contents::add_to(nlohmann::json& fields) const {
  fields["columns"] = columns_;
  fields["labels"] = labels_;
  fields["hosts"] = hosts_;
}

}  // namespace wick
