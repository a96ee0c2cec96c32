#include "profile/transform/copier.h"

namespace wick {
namespace {

template <typename Make>
uint32_t once(std::optional<uint32_t>& copy, const Make& make) {
  if (!copy) copy = make();
  return *copy;
}

}  // namespace

Copier::Copier(const Profile& from, ProfileBuilder& to)
    : from_(from),
      to_(to),
      strings_(from.strings.size()),
      mappings_(from.mappings.size()),
      functions_(from.functions.size()),
      locations_(from.locations.size()),
      stacks_(from.stacks.size()),
      label_sets_(from.label_sets.size()) {}

StringId Copier::string(StringId id) {
  return once(strings_[id], [&] { return to_.string(from_.strings[id]); });
}

MappingId Copier::mapping(MappingId id) {
  return once(mappings_[id], [&] {
    Mapping mapping = from_.mappings[id];
    mapping.file = string(mapping.file);
    mapping.build_id = string(mapping.build_id);
    return to_.mapping(mapping);
  });
}

FunctionId Copier::function(FunctionId id) {
  return once(functions_[id], [&] {
    const Function& old = from_.functions[id];
    return to_.function({string(old.name), string(old.system_name), string(old.file), old.start_line});
  });
}

LocationId Copier::location(LocationId id) {
  return once(locations_[id], [&] {
    Location location = from_.locations[id];
    location.mapping = mapping(location.mapping);
    for (Line& line : location.lines) line.function = function(line.function);
    return to_.location(location);
  });
}

StackId Copier::stack(StackId id) {
  return once(stacks_[id], [&] {
    std::vector<LocationId> locations = from_.stacks[id];
    for (LocationId& entry : locations) entry = location(entry);
    return to_.stack(locations);
  });
}

LabelSetId Copier::label_set(LabelSetId id) {
  return once(label_sets_[id], [&] { return labels(from_.label_sets[id]); });
}

LabelSetId Copier::labels(std::vector<Label> set) {
  for (Label& label : set) label = {string(label.key), string(label.text), label.number, string(label.unit)};
  return to_.label_set(set);
}

}  // namespace wick
