#include "runtimes/parked/wait_places.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <ranges>

#include "profile/made_up_name.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

// Deeper stacks count as equally deep.
constexpr size_t kMostCallers = 64;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_nameless(const Profile& profile, const Location& location) {
  return location.lines.empty() ||
         has_made_up_name(profile, profile.functions[location.lines.back().function]);
}

WaitKind kind_of(std::string_view wait, FrameSign sign) {
  if (sign == FrameSign::kBusy) return WaitKind::kBusy;
  if (sign == FrameSign::kIdle) return WaitKind::kIdle;
  if (sign == FrameSign::kPolls) return WaitKind::kLoop;
  if (sign == FrameSign::kSleeps || wait == "sleep") return WaitKind::kSleep;
  if (sign == FrameSign::kJoins || wait == "child") return WaitKind::kEnd;
  if (sign == FrameSign::kParks || wait == "poll" || wait == "pipe" || wait == "network")
    return WaitKind::kEvent;
  return WaitKind::kBusy;  // Such as a futex in an unknown function, which may be any lock.
}

}  // namespace

WaitPlaces::WaitPlaces(const Profile& profile)
    : profile_(profile), has_names_(profile.mappings.size()), functions_(profile.functions.size()) {
  for (const Mapping& mapping : profile.mappings) {
    modules_.push_back(module_of(profile.strings[mapping.file]));
    is_server_.push_back(is_script_server(file_name(profile.strings[mapping.file])));
  }
  for (const Location& location : profile.locations) {
    if (!has_names_[location.mapping] && !is_nameless(profile, location)) has_names_[location.mapping] = true;
  }
}

WaitPlaces::Module WaitPlaces::module_of(std::string_view path) {
  const std::string_view name = file_name(path);
  if (name.starts_with("[kernel")) return Module::kKernel;
  if (name.starts_with("libc.so")) return Module::kLibc;
  if (const Runtime* const runtime = runtime_of_module(name))
    return runtime->step_script != nullptr ? Module::kScript : Module::kGenerated;
  return name == "[anon]" ? Module::kGenerated : Module::kProgram;
}

// The root first.
std::vector<WaitPlaces::Frame> WaitPlaces::frames_of(StackId stack) {
  std::vector<Frame> frames;
  for (const LocationId at : profile_.stacks[stack] | std::views::reverse) {
    const Location& location = profile_.locations[at];
    const Module module = modules_[location.mapping];
    if (location.lines.empty()) {
      const Mapping& mapping = profile_.mappings[location.mapping];
      frames.push_back({.hash = location.address - mapping.start + mapping.file_offset, .module = module});
    }
    for (const Line& line : location.lines | std::views::reverse) {
      std::optional<Frame>& known = functions_[line.function];
      if (!known) {
        const Function& function = profile_.functions[line.function];
        const std::string& name = profile_.strings[function.name != 0 ? function.name : function.system_name];
        known = {absl::HashOf(name),
                 module == Module::kKernel ? sign_of_kernel_function(name) : sign_of_user_function(name),
                 module, !has_made_up_name(profile_, function)};
      }
      frames.push_back(*known);
    }
    frames.back().is_in_server = is_server_[location.mapping];
  }
  return frames;
}

// How deep a wait lies must not depend on the library that it waits in, nor on how a script is being run.
std::vector<uint64_t> WaitPlaces::callers_in(std::vector<Frame> frames) {
  const bool has_script = std::ranges::count(frames, Module::kScript, &Frame::module) > 0;
  std::erase_if(frames, [has_script](const Frame& frame) {
    if (has_script) return frame.module != Module::kScript;
    return frame.module == Module::kGenerated ? !frame.has_name : frame.module != Module::kProgram;
  });
  std::vector<uint64_t> callers;
  for (const Frame& frame : frames) {
    if (frame.sign == FrameSign::kStarts || frame.sign == FrameSign::kHides) continue;
    if (frame.sign != FrameSign::kNone || callers.size() == kMostCallers) break;
    callers.push_back(frame.hash);
  }
  return callers;
}

// pthread_join and sem_wait leave by a tail call, so without debug symbols they show as two or more frames
// with no name. pthread_mutex_lock keeps its frame, and its tail call for robust mutexes leaves only one.
bool WaitPlaces::is_in_nameless_libc(StackId stack) const {
  size_t libc_frames = 0;
  for (const LocationId at : profile_.stacks[stack]) {
    const Location& location = profile_.locations[at];
    if (modules_[location.mapping] == Module::kKernel) continue;
    if (modules_[location.mapping] != Module::kLibc) return libc_frames >= 2;
    // Where not even the exported functions have names, a nameless frame could be any function.
    if (!is_nameless(profile_, location) || !has_names_[location.mapping]) return false;
    ++libc_frames;
  }
  return false;
}

WaitPlace WaitPlaces::describe(StackId stack, const WaitLabels& labels) {
  if (labels.wait == "disk" || labels.wait == "page_fault") return {};
  std::vector<Frame> frames = frames_of(stack);
  const bool has_user_frames =
      std::ranges::any_of(frames, [](const Frame& frame) { return frame.module != Module::kKernel; });
  if ((!has_user_frames && labels.exe.empty()) || is_shell(file_name(labels.exe)))
    return {.kind = labels.wait == "lock" ? WaitKind::kBusy : WaitKind::kIdle};

  FrameSign sign = labels.wait == "lock" && is_in_nameless_libc(stack) ? FrameSign::kParks : FrameSign::kNone;
  for (const Frame& frame : frames) sign = std::max(sign, frame.sign);
  if (std::ranges::any_of(frames, &Frame::is_in_server)) {
    if (std::ranges::count(frames, Module::kScript, &Frame::module) > 0) return {};
    if (labels.wait == "network" && labels.is_whole) sign = std::max(sign, FrameSign::kIdle);
  }
  WaitPlace place{.kind = kind_of(labels.wait, sign)};
  if (place.kind == WaitKind::kBusy) return place;
  if (place.kind == WaitKind::kEvent && sign != FrameSign::kParks && labels.wait != "poll")
    place.read = sign == FrameSign::kStream ? Read::kTcp : Read::kLocal;
  place.accepts = place.kind == WaitKind::kIdle && labels.wait == "network";
  const bool is_known =
      labels.is_whole && std::ranges::none_of(frames, [](const Frame& frame) {
        return frame.sign == FrameSign::kHides || (frame.module == Module::kGenerated && !frame.has_name);
      });
  place.callers = callers_in(std::move(frames));
  place.key = absl::HashOf(place.callers, place.kind, labels.wait, is_known);
  if (!is_known) place.callers.clear();
  return place;
}

const WaitPlace& WaitPlaces::of(StackId stack, const WaitLabels& labels) {
  const auto [place, is_new] = places_.try_emplace(
      {stack, labels.wait, labels.exe.empty(), is_shell(file_name(labels.exe)), labels.is_whole});
  if (is_new) place->second = describe(stack, labels);
  return place->second;
}

}  // namespace wick
