#include "analysis/reports/runtime_lacks.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "profile/lacks.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

struct Advice {
  std::string effect;
  std::string_view fix;
};

// Empty for a value that has no meaning here.
Advice advice_for(std::string_view lack) {
  if (lack.starts_with(kLacksSupportFor)) {
    return {
        fmt::format("{} is not supported, so its stacks lack its own functions, unless it writes a perf map",
                    lack.substr(kLacksSupportFor.size())),
        "upgrade Wick, or use a runtime that it supports"};
  }
  // The rest are only in stored profiles.
  constexpr std::string_view kRecordAgain = "record it again with this version of Wick, which needs no flag";
  if (lack == "--perf-basic-prof") return {"JavaScript functions have no names", kRecordAgain};
  if (lack == "-XX:+PreserveFramePointer")
    return {"the callers of compiled methods are missing", kRecordAgain};
  if (lack == "jit.attach" || lack == "a safe way to attach")
    return {"Java methods have no names", kRecordAgain};
  return {};
}

}  // namespace

void RuntimeLacks::add(const Profile& profile) {
  std::vector<bool> is_seen(profile.label_sets.size());
  for (const Sample& sample : profile.samples) {
    if (is_seen[sample.labels]) continue;
    is_seen[sample.labels] = true;
    const Label* const lacks = find_label(profile, sample.labels, kLabels.jit_lacks);
    const Label* const comm = find_label(profile, sample.labels, kLabels.comm);
    if (lacks == nullptr || comm == nullptr) continue;
    for (const auto& part : absl::StrSplit(profile.strings[lacks->text], ',')) {
      const std::string lack(part);
      if (processes_.contains(lack) || !advice_for(lack).effect.empty())
        processes_[lack].insert(profile.strings[comm->text]);
    }
  }
}

std::string RuntimeLacks::text() const {
  std::string text;
  for (const auto& [lack, names] : processes_) {
    const Advice advice = advice_for(lack);
    const std::string more = names.size() == 1 ? "" : fmt::format(" and {} more", names.size() - 1);
    text += fmt::format("# {}{}: {}; {}\n", printable(*names.begin()), more, printable(advice.effect),
                        advice.fix);
  }
  return text;
}

nlohmann::json RuntimeLacks::json() const {
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [lack, names] : processes_) {
    const Advice advice = advice_for(lack);
    list.push_back({{"name", lack}, {"processes", names}, {"effect", advice.effect}, {"fix", advice.fix}});
  }
  return list;
}

}  // namespace wick
