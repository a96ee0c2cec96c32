#include "analysis/reports/stalls_stack.h"

#include <re2/re2.h>

#include <algorithm>

#include "analysis/query/names.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

bool is_standard_module(const std::string& module) {
  static const RE2 modules(R"(\[vdso\]|(ld|lib(c|c\+\+|dl|gcc_s|m|pthread|rt|stdc\+\+))[-.].*)");
  return RE2::FullMatch(module, modules);
}

// For code that is inlined or linked into the program.
bool is_standard_code(const StallFrame& frame) {
  static const RE2 functions(
      R"((_|_dl)_\w+|dlm?open|<?(std|core|alloc)::.*|(runtime|syscall|internal/\w+)[./].*|(java|jdk|sun)[./].*|)"
      R"((clock_|nano|u)?(nano)?sleep|p?poll|p?select|epoll_p?wait2?|p?(read|write)v?(64)?|f(data)?sync|)"
      R"((recv|send)(from|to|m?msg)?|accept4?|connect|wait(pid|4)|syscall|(pthread|sem|futex|lll)_\w+)");
  // An interpreter keeps its own library in a directory such as lib/NAME3.11.
  static const RE2 files(R"(^/usr/include/|^/rustc/|(^|/)sysdeps/|/lib/[a-z]+\d[\d.]*t?/(\w+/)?\w+\.\w+$)");
  static const RE2 packages(R"(^(java|jdk|sun)/|^node:)");
  return RE2::FullMatch(frame.function, functions) || RE2::PartialMatch(frame.file, files) ||
         RE2::PartialMatch(frame.file, packages);
}

bool is_in_package(std::string_view file) {
  static const RE2 folders(R"(/(site-packages|dist-packages|node_modules)/)");
  return RE2::PartialMatch(file, folders);
}

}  // namespace

void StallStacks::begin(const Profile& profile) {
  profile_ = &profile;
  locations_.assign(profile.locations.size(), {});
  stacks_.assign(profile.stacks.size(), nullptr);
}

StallStacks::Owner StallStacks::owner_of(const Location& location, const StallFrame& frame) {
  if (is_in_kernel(*profile_, location)) return Owner::kKernel;
  if (runtime_of_module(profile_->strings[profile_->mappings[location.mapping].file]) != nullptr) {
    // A script may call a function of its own `read` or `__init__`.
    const bool is_qualified = frame.file.empty();
    const bool is_stub = frame.function.starts_with('[');
    if (is_stub || is_standard_code(is_qualified ? frame : StallFrame{.file = frame.file}))
      return Owner::kStandard;
    return is_in_package(frame.file) ? Owner::kPackage : Owner::kScript;
  }
  return is_standard_module(module_name(*profile_, location)) || is_standard_code(frame) ? Owner::kStandard
                                                                                         : Owner::kProgram;
}

const std::vector<StallStacks::OwnedFrame>& StallStacks::frames_at(LocationId id) {
  std::vector<OwnedFrame>& frames = locations_[id];
  if (!frames.empty()) return frames;
  const auto kept = [this](std::string_view text) -> std::string_view {
    return names_->names()[names_->id(text)];
  };
  const Profile& profile = *profile_;
  const Location& location = profile.locations[id];
  const std::string_view module = kept(profile.strings[profile.mappings[location.mapping].file]);
  const auto add = [&](const StallFrame& frame) {
    const auto [known, is_new] =
        owners_.try_emplace({frame.function.data(), frame.file.data(), module.data()});
    if (is_new) known->second = owner_of(location, frame);
    frames.push_back({frame, known->second});
  };
  if (location.lines.empty()) add({.function = kept(address_name(profile, location))});
  for (const Line& line : location.lines) {
    add({kept(function_name(profile, location, line)),
         kept(profile.strings[profile.functions[line.function].file]), line.line});
  }
  return frames;
}

StallFrame StallStacks::own_frame(StackId id) {
  const OwnedFrame* best = nullptr;
  for (const LocationId location : profile_->stacks[id]) {
    for (const OwnedFrame& frame : frames_at(location)) {
      if (best == nullptr || frame.owner > best->owner) best = &frame;
    }
  }
  return best != nullptr ? best->frame : StallFrame();
}

uint64_t StallStacks::hash_of_functions(StackId id) {
  uint64_t hash = 0;
  for (const LocationId location : profile_->stacks[id]) {
    for (const auto& [frame, owner] : frames_at(location)) {
      if (owner > Owner::kStandard)
        hash = absl::HashOf(hash, static_cast<const void*>(frame.function.data()));
    }
  }
  return hash;
}

std::shared_ptr<const StallStack> StallStacks::stack(StackId id) {
  if (stacks_[id]) return stacks_[id];
  StallStack result;
  Owner best = Owner::kKernel;
  for (const LocationId location : profile_->stacks[id]) {
    for (const auto& [frame, owner] : frames_at(location)) {
      if (owner > best) result.own_frame = result.frames.size();
      best = std::max(best, owner);
      result.kernel_frames += best == Owner::kKernel ? 1 : 0;
      result.frames.push_back(frame);
    }
  }
  return stacks_[id] = std::make_shared<const StallStack>(std::move(result));
}

}  // namespace wick
