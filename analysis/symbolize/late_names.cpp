#include "analysis/symbolize/late_names.h"

#include <absl/strings/ascii.h>
#include <utf8.h>

#include <algorithm>

namespace wick {
namespace {

std::pair<std::string, std::string> key_of(const FileLocation& location) {
  return {std::string(location.path), absl::AsciiStrToLower(std::string(location.build_id))};
}

// Why no file can be matched to a module, or nothing.
std::string obstacle(const ModuleReport& module) {
  if (module.path.starts_with("[kernel")) return "kernel addresses can only be named while recording";
  if (module.build_id.empty()) return "the profile has no build id for it";
  return is_build_id(module.build_id) ? "" : "its build id is not a GNU one";
}

}  // namespace

Result<> LateNames::note(std::string_view pprof) {
  WICK_CHECK(edit_pprof(pprof, [this](const FileLocation& location) {
    Module& module = modules_[key_of(location)];
    if (location.known == NameDetail::kLine) {
      module.place_with_line = location.place;
    } else {
      Address& address = module.addresses[location.place];
      address.before = std::min(address.before, location.known);
    }
    return std::span<const SourceFrame>();
  }));
  return {};
}

void LateNames::look_up() {
  for (auto& [key, module] : modules_) {
    std::tie(module.report.path, module.report.build_id) = key;
    look_up(module);
  }
}

void LateNames::look_up(Module& module) {
  std::vector<Place> places;
  for (auto& [place, address] : module.addresses) {
    if (!std::exchange(address.is_looked_up, true)) places.push_back(place);
  }
  if (places.empty()) return;
  ModuleReport& report = module.report;
  report.why_not = obstacle(report);
  if (!report.why_not.empty()) return;

  const size_t wanted = places.size();
  if (module.place_with_line) places.push_back(*module.place_with_line);
  ModuleFrames found = look_up_module(search_, report.path, report.build_id, places);
  for (size_t i = 0; i < wanted; ++i) {
    for (SourceFrame& frame : found.frames[i]) {
      for (std::string* text : {&frame.function, &frame.system_name, &frame.file})
        *text = utf8::replace_invalid(*text);
    }
    module.addresses[places[i]].frames = std::move(found.frames[i]);
  }
  report.files = std::move(found.files);
  report.why_not = std::move(found.why_not);
  if (found.failure) report.failure = std::move(found.failure);
}

Result<std::optional<std::string>> LateNames::apply(std::string_view pprof) {
  applied_.clear();
  return edit_pprof(pprof, [this](const FileLocation& location) -> std::span<const SourceFrame> {
    const auto module = modules_.find(key_of(location));
    if (module == modules_.end()) return {};
    const auto found = module->second.addresses.find(location.place);
    if (found == module->second.addresses.end()) return {};
    Address& address = found->second;
    if (name_detail_of(address.frames) <= location.known || address.frames.size() < location.frames)
      return {};
    address.was_applied = true;
    applied_.push_back(&address);
    return address.frames;
  });
}

void LateNames::confirm() {
  for (Address* address : applied_) address->added = name_detail_of(address->frames);
}

std::vector<ModuleReport> LateNames::report() const {
  std::vector<ModuleReport> reports;
  for (const auto& [key, module] : modules_) {
    if (module.addresses.empty()) continue;
    ModuleReport& report = reports.emplace_back(module.report);
    report.addresses = module.addresses.size();
    bool is_unwritten = false;
    for (const auto& [place, address] : module.addresses) {
      is_unwritten |= address.was_applied && address.added == NameDetail::kNothing;
      const NameDetail after = std::max(address.before, address.added);
      report.names_added += address.before == NameDetail::kNothing && after != NameDetail::kNothing;
      report.lines_added += after == NameDetail::kLine;
      report.without_name += after == NameDetail::kNothing;
      report.without_line += after != NameDetail::kLine;
    }
    if (report.without_line == 0) report.why_not.clear();
    if (is_unwritten && !report.failure) report.why_not = "what was found could not be written";
    if (report.names_added + report.lines_added == 0) report.files.clear();
  }
  return reports;
}

}  // namespace wick
