#include "tests/windows/names.h"

#include "profile/pprof/pprof.h"
#include "profile/transform/copier.h"

namespace wick {
namespace {

constexpr uint64_t kRenamedOneIn = 100;

void swap_names(Profile& a, Profile& b) {
  a.strings.swap(b.strings);
  a.mappings.swap(b.mappings);
  a.functions.swap(b.functions);
  a.locations.swap(b.locations);
}

std::vector<bool> functions_of_the_system(const Profile& profile) {
  std::vector<bool> found(profile.functions.size());
  for (const Location& location : profile.locations) {
    const std::string& file = profile.strings[profile.mappings[location.mapping].file];
    if (file.find("kernel") == std::string::npos && file.find(".so") == std::string::npos) continue;
    for (const Line& line : location.lines) found[line.function] = true;
  }
  return found;
}

}  // namespace

Profile share_names(Profile profile, ProfileBuilder& shared) {
  Copier copier(profile, shared);
  for (StackId id = 0; id < profile.stacks.size(); ++id) {
    const StackId copy = copier.stack(id);
    profile.stacks[id] = shared.profile().stacks[copy];
  }
  for (LabelSetId id = 0; id < profile.label_sets.size(); ++id) {
    const LabelSetId copy = copier.label_set(id);
    profile.label_sets[id] = shared.profile().label_sets[copy];
  }
  Profile unused;
  swap_names(profile, unused);
  return profile;
}

Names::Names(const Profile& shared, size_t own_functions, int64_t deploys)
    : tables_{.strings = shared.strings,
              .mappings = shared.mappings,
              .functions = shared.functions,
              .locations = shared.locations} {
  const std::vector<bool> is_system = functions_of_the_system(shared);
  for (FunctionId id = 0; id < tables_.functions.size(); ++id) {
    Function& function = tables_.functions[id];
    const std::string& name = shared.strings[function.name];
    const uint64_t hash = std::hash<std::string>()(name);
    int64_t version = id < own_functions && !is_system[id] && !name.starts_with('[') ? deploys : 0;
    while (version > 0 && mix(hash, version) % kRenamedOneIn != 0) --version;
    hashes_.push_back(mix(hash, version));
    if (version == 0) continue;
    function.name = function.system_name = tables_.strings.size();
    tables_.strings.push_back(name + "_v" + std::to_string(version));
  }
}

uint64_t Names::function_hash(LocationId location) const {
  const Location& found = tables_.locations[location];
  return found.lines.empty() ? mix(found.mapping, found.address) : hashes_[found.lines.back().function];
}

uint64_t Names::stack_hash(const Stack& stack) const {
  uint64_t hash = 0;
  for (const LocationId location : stack) {
    const std::vector<Line>& lines = tables_.locations[location].lines;
    if (lines.empty()) hash = mix(hash, function_hash(location));
    for (const Line& line : lines) hash = mix(hash, hashes_[line.function]);
  }
  return hash;
}

std::string Names::encode(Profile profile) {
  swap_names(profile, tables_);
  std::string bytes = encode_pprof(profile);
  swap_names(profile, tables_);
  return bytes;
}

}  // namespace wick
