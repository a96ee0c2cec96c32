#include "analysis/names.h"

#include <fmt/core.h>

namespace wick {

std::string module_name(const Profile& profile, const Location& location) {
  const std::string& path = profile.strings[profile.mappings[location.mapping].file];
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.empty() ? "[unknown]" : name;
}

std::string address_name(const Profile& profile, const Location& location) {
  const Mapping& mapping = profile.mappings[location.mapping];
  return fmt::format("{}+{:#x}", module_name(profile, location),
                     location.address - mapping.start + mapping.file_offset);
}

std::string function_name(const Profile& profile, const Location& location, const Line& line) {
  const Function& function = profile.functions[line.function];
  const StringId name = function.name != 0 ? function.name : function.system_name;
  return name != 0 ? profile.strings[name] : address_name(profile, location);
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

}  // namespace wick
