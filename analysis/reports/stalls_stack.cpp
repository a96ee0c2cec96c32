#include "analysis/reports/stalls_stack.h"

#include <algorithm>

#include "analysis/query/stack_folder.h"
#include "profile/names.h"

namespace wick {
namespace {

// As StallStack::last_levels. The stack has its root first.
std::vector<FrameLevel> last_levels(const std::vector<FrameRole>& roles, std::span<const uint32_t> stack) {
  std::vector<FrameLevel> levels(stack.size(), FrameLevel::kAll);
  StackFolder folder(roles);
  for (const FrameLevel level : {FrameLevel::kScript, FrameLevel::kApp}) {
    if (!folder.fold(stack, level)) {
      std::ranges::fill(levels, level);
      continue;
    }
    for (const uint32_t depth : folder.kept()) levels[stack.size() - 1 - depth] = level;
  }
  return levels;
}

}  // namespace

StallStack StallStack::shown_at(FrameLevel other) const {
  if (last_levels.empty()) return *this;
  StallStack rest;
  for (size_t i = 0; i < frames.size(); ++i) {
    if (last_levels[i] < other) continue;
    rest.own_frame += i < own_frame ? 1 : 0;
    rest.kernel_frames += i < kernel_frames ? 1 : 0;
    rest.frames.push_back(frames[i]);
  }
  if (last_levels[own_frame] < other && best_owner <= FrameOwner::kProgram)
    rest.own_frame = rest.kernel_frames;
  rest.own_frame = std::min(rest.own_frame, rest.frames.size() - 1);
  return rest;
}

void StallStacks::begin(const Profile& profile) {
  profile_ = &profile;
  locations_.assign(profile.locations.size(), {});
  stacks_.assign(profile.stacks.size(), nullptr);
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
    if (is_new) {
      known->second = {owner_of(frame.function, frame.file, module), roles_.size()};
      roles_.push_back(judge_.of(frame.function, frame.file, module));
    }
    frames.push_back({frame, known->second.first, known->second.second});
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
    for (const auto& [frame, owner, role] : frames_at(location)) {
      if (owner > FrameOwner::kStandard)
        hash = absl::HashOf(hash, static_cast<const void*>(frame.function.data()));
    }
  }
  return hash;
}

std::shared_ptr<const StallStack> StallStacks::stack(StackId id) {
  if (stacks_[id]) return stacks_[id];
  StallStack result{.level = level_};
  std::vector<uint32_t> roles;
  FrameOwner& best = result.best_owner;
  for (const LocationId location : profile_->stacks[id]) {
    for (const auto& [frame, owner, role] : frames_at(location)) {
      if (owner > best) result.own_frame = result.frames.size();
      best = std::max(best, owner);
      result.kernel_frames += best == FrameOwner::kKernel ? 1 : 0;
      result.frames.push_back(frame);
      roles.push_back(role);
    }
  }
  std::ranges::reverse(roles);
  result.last_levels = last_levels(roles_, roles);
  return stacks_[id] = std::make_shared<const StallStack>(std::move(result));
}

}  // namespace wick
