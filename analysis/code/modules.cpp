#include "analysis/code/modules.h"

#include "profile/names.h"
#include "symbolizer/symbols/kernel_symbols.h"

namespace wick {
namespace {

constexpr size_t kMaxRecordedFrames = 256;

}  // namespace

std::vector<SourceFrame> frames_of(const Profile& profile, const Location& location) {
  std::vector<SourceFrame> frames;
  for (const Line& line : location.lines) {
    const Function& function = profile.functions[line.function];
    const StringId name = function.name != 0 ? function.name : function.system_name;
    if (name == 0) continue;
    const std::string& file = profile.strings[function.file];
    // The kernel's functions have their module there.
    frames.push_back({profile.strings[name], profile.strings[function.system_name],
                      file.starts_with('[') ? "" : file, static_cast<uint32_t>(line.line),
                      static_cast<uint32_t>(function.start_line)});
    if (frames.back().is_made_up()) frames.pop_back();
  }
  return frames;
}

uint32_t ModuleTable::add(const Profile& profile, const Location& location) {
  const Mapping& mapping = profile.mappings[location.mapping];
  std::string_view path = profile.strings[mapping.file];
  if (path == kKernelModulePath && location.address >= kKernelModuleAddress && !location.lines.empty()) {
    const std::string& loaded = profile.strings[profile.functions[location.lines.back().function].file];
    path = loaded.starts_with('[') ? std::string_view(loaded) : "[kernel module]";
  }
  const std::string_view build_id = profile.strings[mapping.build_id];
  const std::string_view release = path == kKernelModulePath ? profile.metadata.kernel : std::string_view();

  auto known = ids_.find(std::tuple(path, build_id, release));
  if (known == ids_.end()) {
    known = ids_.emplace(std::tuple(path, build_id, release), modules_.size()).first;
    modules_.push_back({std::string(path), std::string(build_id), std::string(release),
                        mapping.start - mapping.file_offset});
  }
  CodeModule& module = modules_[known->second];
  if (build_id.empty() && module.recorded_frames.size() < kMaxRecordedFrames) {
    if (const std::vector<SourceFrame> frames = frames_of(profile, location); !frames.empty())
      module.recorded_frames.emplace(offset_of(profile, location), frames.back());
  }
  return known->second;
}

}  // namespace wick
