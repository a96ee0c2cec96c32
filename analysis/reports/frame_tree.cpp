#include "analysis/reports/frame_tree.h"

#include <ranges>

#include "profile/names.h"

namespace wick {
namespace {

template <typename Ids, typename Row>
uint32_t row_id(Ids& ids, const typename Ids::key_type& key, std::vector<Row>& rows, const Row& row) {
  const auto [known, is_new] = ids.try_emplace(key, rows.size());
  if (is_new) rows.push_back(row);
  return known->second;
}

}  // namespace

uint32_t FrameTree::module(const Mapping& mapping) {
  if (mapping.file == 0) return kNone;
  const Module row{names_.id(profile_->strings[mapping.file]),
                   names_.id(profile_->strings[mapping.build_id])};
  return row_id(module_ids_, {row.path, row.build_id}, modules_, row);
}

// A native function stays one although it has lines from an #include. Scripts have namesakes in many files.
uint32_t FrameTree::routine(const Routine& routine) {
  const bool is_told_by_file = routine.kind == CallKind::kInterpreted || routine.start_line == 0;
  return row_id(routine_ids_,
                {routine.name, routine.module, is_told_by_file ? routine.file : 0, routine.start_line},
                routines_, routine);
}

uint32_t FrameTree::place(const Place& place) {
  return row_id(place_ids_, {place.routine, place.line, place.inline_depth, place.state}, places_, place);
}

uint32_t FrameTree::link(uint32_t parent, uint32_t place) {
  return row_id(link_ids_, {parent, place}, links_, {parent, place});
}

void FrameTree::begin(const Profile& profile) {
  profile_ = &profile;
  locations_.assign(profile.locations.size(), {});
  stacks_.clear();
}

std::vector<FrameTree::Place> FrameTree::places_at(const Location& location) {
  const Profile& profile = *profile_;
  const uint32_t in = module(profile.mappings[location.mapping]);
  const CallKind kind = call_kind(profile, location);
  if (location.lines.empty())
    return {{routine({.name = names_.id(address_name(profile, location)), .module = in, .kind = kind})}};
  std::vector<Place> places;
  for (const Line& line : std::views::reverse(location.lines)) {
    const Function& function = profile.functions[line.function];
    // The kernel's functions have their module there.
    const std::string& path = profile.strings[function.file];
    const uint32_t file = path.starts_with('[') ? 0 : names_.id(path);
    const uint32_t id =
        routine({names_.id(function_name(profile, location, line)), in, file, function.start_line, kind});
    places.push_back({id, routines_[id].file == file ? line.line : 0, static_cast<uint32_t>(places.size())});
  }
  return places;
}

uint32_t FrameTree::stack(StackId id, ThreadState state) {
  const auto [known, is_new] = stacks_.try_emplace({id, state}, kNone);
  if (!is_new) return known->second;
  std::vector<Place> path;
  for (const LocationId location : std::views::reverse(profile_->stacks[id])) {
    std::vector<Place>& here = locations_[location];
    if (here.empty()) here = places_at(profile_->locations[location]);
    path.insert(path.end(), here.begin(), here.end());
  }
  if (path.empty()) path.push_back({routine({.name = names_.id(kNoStackName)})});
  path.back().state = state;
  for (const Place& frame : path) known->second = link(known->second, place(frame));
  return known->second;
}

uint32_t FrameTree::stack(const StallStack& stall) {
  uint32_t last = kNone;
  for (size_t i = stall.frames.size(); i-- > 0;) {
    const StallFrame& frame = stall.frames[i];
    const uint32_t id = routine({.name = names_.id(frame.function),
                                 .file = names_.id(frame.file),
                                 .kind = i < stall.kernel_frames ? CallKind::kKernel : CallKind::kNative});
    last = link(last, place({id, frame.line}));
  }
  return last;
}

}  // namespace wick
