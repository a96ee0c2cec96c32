#include "analysis/frames.h"

#include <fmt/core.h>

#include "analysis/names.h"

namespace wick {

std::optional<Detail> parse_detail(std::string_view text) {
  if (text == "function") return Detail::function;
  if (text == "line") return Detail::line;
  if (text == "instruction") return Detail::instruction;
  if (text == "module") return Detail::module;
  return std::nullopt;
}

std::span<const uint32_t> Frames::of(StackId stack) {
  frames_.clear();
  for (const LocationId location : profile_.stacks[stack]) {
    std::vector<uint32_t>& ids = locations_[location];
    if (ids.empty()) {
      for (const std::string& text : name(profile_.locations[location])) ids.push_back(names_.id(text));
    }
    frames_.insert(frames_.end(), ids.begin(), ids.end());
  }
  if (frames_.empty()) frames_.push_back(names_.id(no_stack_name));
  return frames_;
}

std::vector<std::string> Frames::name(const Location& location) const {
  if (detail_ == Detail::module) return {module_name(profile_, location)};
  if (location.lines.empty()) return {address_name(profile_, location)};
  if (detail_ == Detail::instruction) {
    return {address_name(profile_, location) + " " +
            function_name(profile_, location, location.lines.front())};
  }
  std::vector<std::string> names;
  for (const Line& line : location.lines) {
    std::string& text = names.emplace_back(function_name(profile_, location, line));
    const StringId file = profile_.functions[line.function].file;
    if (detail_ == Detail::line && file != 0)
      text += fmt::format(" {}:{}", profile_.strings[file], line.line);
  }
  return names;
}

}  // namespace wick
