#include "analysis/query/folded_profile.h"

#include <algorithm>

#include "analysis/query/stack_folder.h"
#include "analysis/reports/frame_owner.h"
#include "profile/names.h"

namespace wick {
namespace {

class ProfileFolder {
 public:
  ProfileFolder(Profile& profile, FrameLevel level)
      : profile_(profile), level_(level), judge_(level), first_calls_(profile.locations.size()) {}

  StackFold fold(StackId id) {
    std::vector<LocationId>& stack = profile_.stacks[id];
    calls_.clear();
    for (auto location = stack.rbegin(); location != stack.rend(); ++location) {
      const uint32_t first = first_call(*location);
      for (size_t i = 0; i < size_of(*location); ++i) calls_.push_back(first + i);
    }
    if (!folder_.fold(calls_, level_)) return {};

    const bool was_in_kernel = ends_in_kernel(profile_, id);
    std::span<const uint32_t> kept = folder_.kept();
    std::vector<LocationId> rest;
    size_t depth = 0;
    size_t count = 0;
    for (auto location = stack.rbegin(); location != stack.rend(); ++location) {
      const size_t end = depth + size_of(*location);
      for (count = 0; count < kept.size() && kept[count] < end;) ++count;
      if (count != 0)
        rest.push_back(count == end - depth ? *location : part_of(*location, kept.first(count), end));
      kept = kept.subspan(count);
      depth = end;
    }
    stack.assign(rest.rbegin(), rest.rend());
    return {.has_frames = true, .has_leaf = count == 0, .has_kernel = was_in_kernel};
  }

 private:
  [[nodiscard]] size_t size_of(LocationId id) const {
    return std::max<size_t>(profile_.locations[id].lines.size(), 1);
  }

  // Where the roles of its calls begin, the outermost first.
  uint32_t first_call(LocationId id) {
    if (const std::optional<uint32_t> known = first_calls_[id]) return *known;
    const auto first = static_cast<uint32_t>(roles_.size());
    const Location& location = profile_.locations[id];
    const std::string& module = profile_.strings[profile_.mappings[location.mapping].file];
    if (location.lines.empty()) roles_.push_back(judge_.of(address_name(profile_, location), "", module));
    for (auto line = location.lines.rbegin(); line != location.lines.rend(); ++line) {
      const auto [known, is_new] = functions_.try_emplace({line->function, location.mapping});
      if (is_new) {
        known->second = judge_.of(function_name(profile_, location, *line),
                                  profile_.strings[profile_.functions[line->function].file], module);
      }
      roles_.push_back(known->second);
    }
    return first_calls_[id].emplace(first);
  }

  // With only the calls at these depths. Its innermost is just before `end`.
  LocationId part_of(LocationId id, std::span<const uint32_t> depths, size_t end) {
    std::vector<uint32_t> lines;
    for (auto depth = depths.rbegin(); depth != depths.rend(); ++depth) lines.push_back(end - 1 - *depth);
    const auto [known, is_new] = parts_.try_emplace({id, lines}, profile_.locations.size());
    if (!is_new) return known->second;
    const Location& whole = profile_.locations[id];
    Location part{whole.mapping, whole.address};
    for (const uint32_t line : lines) part.lines.push_back(whole.lines[line]);
    profile_.locations.push_back(std::move(part));
    return known->second;
  }

  Profile& profile_;
  FrameLevel level_;
  FrameRoles judge_;
  std::vector<FrameRole> roles_;
  StackFolder folder_{roles_};
  std::vector<std::optional<uint32_t>> first_calls_;
  absl::flat_hash_map<std::pair<FunctionId, MappingId>, FrameRole> functions_;
  absl::flat_hash_map<std::pair<LocationId, std::vector<uint32_t>>, LocationId> parts_;
  std::vector<uint32_t> calls_;
};

}  // namespace

void fold_frames(Profile& profile, FrameLevel level) {
  const auto is_script = [&](const Mapping& one) { return is_script_module(profile.strings[one.file]); };
  if (level == FrameLevel::kAll ||
      (level == FrameLevel::kScript && std::ranges::none_of(profile.mappings, is_script)))
    return;
  std::vector<bool> is_due(profile.stacks.size());
  for (const Sample& sample : profile.samples) is_due[sample.stack] = true;
  profile.folds.resize(profile.stacks.size());
  ProfileFolder folder(profile, level);
  for (StackId id = 0; id < is_due.size(); ++id) {
    if (is_due[id]) profile.folds[id] = folder.fold(id);
  }
}

}  // namespace wick
