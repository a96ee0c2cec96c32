#include "analysis/reports/runtime_lacks.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/query/names.h"
#include "base/text.h"
#include "profile/lacks.h"
#include "profile/schema.h"

namespace wick {

void RuntimeLacks::add(const Profile& profile) {
  std::vector<bool> is_seen(profile.label_sets.size());
  for (const Sample& sample : profile.samples) {
    if (is_seen[sample.labels]) continue;
    is_seen[sample.labels] = true;
    const Label* const lacks = find_label(profile, sample.labels, kLabels.jit_lacks);
    const Label* const comm = find_label(profile, sample.labels, kLabels.comm);
    for (size_t i = 0; lacks != nullptr && comm != nullptr && i < kLacks.size(); ++i) {
      if (profile.strings[lacks->text].find(kLacks[i].name) != std::string::npos)
        processes_[i].insert(profile.strings[comm->text]);
    }
  }
}

std::string RuntimeLacks::text() const {
  std::string text;
  for (const auto& [position, names] : processes_) {
    const Lack& lack = kLacks[position];
    const std::string more = names.size() == 1 ? "" : fmt::format(" and {} more", names.size() - 1);
    text += fmt::format("# {}{}: {}; {}\n", printable(*names.begin()), more, lack.effect, lack.fix);
  }
  return text;
}

nlohmann::json RuntimeLacks::json() const {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [position, names] : processes_) {
    const Lack& lack = kLacks[position];
    list.push_back({{"name", lack.name}, {"processes", names}, {"effect", lack.effect}, {"fix", lack.fix}});
  }
  return list;
}

}  // namespace wick
