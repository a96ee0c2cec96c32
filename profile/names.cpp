#include "profile/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/processes.h"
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

std::string_view module_name(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.empty() ? "[unknown]" : name;
}

std::string module_name(const Profile& profile, const Location& location) {
  return std::string(module_name(profile.strings[profile.mappings[location.mapping].file]));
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

bool is_kernel_module(std::string_view path) { return module_name(path).starts_with("[kernel"); }

bool is_in_kernel(const Profile& profile, const Location& location) {
  return is_kernel_module(profile.strings[profile.mappings[location.mapping].file]);
}

bool ends_in_kernel(const Profile& profile, StackId stack) {
  if (profile.fold_of(stack).has_kernel) return true;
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

std::set<std::string> label_keys(const Profile& profile) {
  if (profile.summed) return profile.summed->label_keys;
  std::set<std::string> keys;
  std::vector<bool> is_seen(profile.strings.size());
  for (const std::vector<Label>& set : profile.label_sets) {
    for (const Label& label : set) {
      if (is_seen[label.key]) continue;
      is_seen[label.key] = true;
      const std::string& key = profile.strings[label.key];
      if (!describes_processes(label_spec(key).column)) keys.insert(key);
    }
  }
  return keys;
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
