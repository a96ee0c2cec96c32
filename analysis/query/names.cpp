#include "analysis/query/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/schema.h"

namespace wick {
namespace {

// "nginx (812)", or as much of it as the labels give.
std::string task_name(const Profile& profile, LabelSetId labels, std::string_view name_key,
                      std::string_view id_key) {
  const Label* const name = find_label(profile, labels, name_key);
  const Label* const id = find_label(profile, labels, id_key);
  if (name == nullptr && id == nullptr) return std::string(kNoLabelName);
  if (name == nullptr || id == nullptr) return label_value(profile, name != nullptr ? *name : *id);
  return fmt::format("{} ({})", label_value(profile, *name), label_value(profile, *id));
}

}  // namespace

std::string module_name(const Profile& profile, const Location& location) {
  const std::string& path = profile.strings[profile.mappings[location.mapping].file];
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.empty() ? "[unknown]" : name;
}

uint64_t offset_of(const Profile& profile, const Location& location) {
  const Mapping& mapping = profile.mappings[location.mapping];
  return location.address - mapping.start + mapping.file_offset;
}

std::string address_name(const Profile& profile, const Location& location) {
  return fmt::format("{}+{:#x}", module_name(profile, location), offset_of(profile, location));
}

std::string function_name(const Profile& profile, const Location& location, const Line& line) {
  const Function& function = profile.functions[line.function];
  const StringId name = function.name != 0 ? function.name : function.system_name;
  return name != 0 ? profile.strings[name] : address_name(profile, location);
}

bool is_in_kernel(const Profile& profile, const Location& location) {
  const std::string_view path = profile.strings[profile.mappings[location.mapping].file];
  return path.substr(path.rfind('/') + 1).starts_with("[kernel");
}

bool ends_in_kernel(const Profile& profile, StackId stack) {
  const std::vector<LocationId>& locations = profile.stacks[stack];
  return !locations.empty() && is_in_kernel(profile, profile.locations[locations.front()]);
}

std::string label_value(const Profile& profile, const Label& label) {
  return label.text != 0 ? profile.strings[label.text] : std::to_string(label.number);
}

const Label* find_label(const Profile& profile, LabelSetId labels, std::string_view key) {
  for (const Label& label : profile.label_sets[labels]) {
    if (profile.strings[label.key] == key) return &label;
  }
  return nullptr;
}

const std::string& label_text(const Profile& profile, LabelSetId labels, std::string_view key) {
  const Label* const label = find_label(profile, labels, key);
  return profile.strings[label != nullptr ? label->text : 0];
}

int64_t label_number(const Profile& profile, LabelSetId labels, std::string_view key) {
  const Label* const label = find_label(profile, labels, key);
  return label != nullptr ? label->number : 0;
}

std::optional<size_t> find_column(const Profile& profile, std::string_view name) {
  const size_t i = std::ranges::find(profile.columns, name, &Column::name) - profile.columns.begin();
  return i < profile.columns.size() ? std::optional(i) : std::nullopt;
}

std::string label_key(std::string_view by) {
  constexpr std::string_view kPrefix = "label:";
  return std::string(by.starts_with(kPrefix) ? by.substr(kPrefix.size()) : by);
}

std::string label_row_name(const Profile& profile, const Sample& sample, const std::string& by) {
  if (by == "process") return task_name(profile, sample.labels, kLabels.comm, kLabels.pid);
  if (by == "thread") return task_name(profile, sample.labels, kLabels.thread, kLabels.tid);
  if (by == kLabels.time && sample.has_time()) return std::to_string(number_of(sample.time));
  const Label* const label = find_label(profile, sample.labels, by);
  return label != nullptr ? label_value(profile, *label) : std::string(kNoLabelName);
}

}  // namespace wick
