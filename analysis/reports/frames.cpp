#include "analysis/reports/frames.h"

#include <fmt/core.h>

#include "profile/names.h"

namespace wick {

std::optional<Detail> parse_detail(std::string_view text) {
  if (text == "function") return Detail::kFunction;
  if (text == "line") return Detail::kLine;
  if (text == "instruction") return Detail::kInstruction;
  if (text == "module") return Detail::kModule;
  return std::nullopt;
}

std::span<const uint32_t> Frames::of(StackId stack) {
  frames_.clear();
  for (const LocationId location : profile_.stacks[stack]) {
    Part& part = locations_[location];
    if (part.size == 0) part = name(profile_.locations[location]);
    for (const uint32_t id : std::span(ids_).subspan(part.first, part.size)) frames_.push_back(id);
  }
  if (frames_.empty()) frames_.push_back(names_.id(kNoStackName));
  return frames_;
}

Frames::Part Frames::name(const Location& location) {
  const auto first = static_cast<uint32_t>(ids_.size());
  if (detail_ == Detail::kModule) {
    ids_.push_back(names_.id(module_name(profile_, location)));
  } else if (location.lines.empty()) {
    ids_.push_back(names_.id(address_name(profile_, location)));
  } else if (detail_ == Detail::kInstruction) {
    ids_.push_back(names_.id(address_name(profile_, location) + " " +
                             function_name(profile_, location, location.lines.front())));
  } else {
    for (const Line& line : location.lines) ids_.push_back(name(location, line));
  }
  return {first, static_cast<uint32_t>(ids_.size()) - first};
}

uint32_t Frames::name(const Location& location, const Line& line) {
  const Function& function = profile_.functions[line.function];
  if (detail_ == Detail::kLine && function.file != 0) {
    return names_.id(fmt::format("{} {}:{}", function_name(profile_, location, line),
                                 profile_.strings[function.file], line.line));
  }
  if (function.name == 0) return names_.id(function_name(profile_, location, line));
  std::optional<uint32_t>& id = functions_[line.function];
  if (!id) id = names_.id(profile_.strings[function.name]);
  return *id;
}

}  // namespace wick
