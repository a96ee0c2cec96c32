#include "daemon/window/jit_names.h"

#include <algorithm>

#include "runtimes/generated_code.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

// For all processes together, since they are asked at once.
constexpr std::chrono::milliseconds kPatience{500};

// Code that other libraries generate is in no runtime's map, however often it is asked.
constexpr int kMaxMisses = 3;

// Further ones are named only where they are sampled again.
constexpr size_t kMaxNameless = 16384;

}  // namespace

Line line_of(ProfileBuilder& builder, const SourceFrame& frame) {
  const Function function{builder.string(frame.function), builder.string(frame.system_name),
                          builder.string(frame.file), frame.start_line};
  return {builder.function(function), frame.line};
}

std::optional<LocationId> JitNames::find(uint64_t frame) const {
  const auto found = frames_.find(frame);
  return found == frames_.end() ? std::nullopt : found->second.location;
}

size_t JitNames::memory_bytes() const { return frames_.capacity() * (sizeof(*frames_.begin()) + 1); }

void JitNames::note_frames(const Stack& stack, const MappedFile& file) {
  Region& region = regions_[file.id()];
  region.process = file.jit_process();
  region.base = file.jit_base();
  for (const uint64_t frame : stack.frames) {
    if (file_id_of(frame) == file.id() && std::exchange(frames_[frame].last_call, calls_) != calls_)
      region.sampled.push_back(frame);
  }
}

bool JitNames::learn(std::span<const Count> counts) {
  ++calls_;
  for (const Count& count : counts) {
    if (!count.user) continue;
    for (const auto& file : count.user->files) {
      if (file->jit_process()) note_frames(*count.user, *file);
    }
  }
  std::erase_if(regions_, [](const auto& item) { return item.second.process.expired(); });
  for (auto& [id, region] : regions_) {
    const std::shared_ptr<GeneratedCode> process = region.process.lock();
    if (!process) continue;
    const bool lacks_names = name(region, *process);
    if (!region.sampled.empty() || (!region.nameless.empty() && process->has_exited()))
      process->look_again(lacks_names || region.sampled.empty());
  }
  for (auto& [id, region] : regions_) {
    if (const std::shared_ptr<GeneratedCode> process = region.process.lock()) {
      if (!region.sampled.empty() || !region.nameless.empty()) process->await_look(kPatience);
      name(region, *process);
    }
    region.sampled = {};
  }
  return std::exchange(has_moved_, false);
}

// Returns whether a frame that has just been sampled is left without a name that a newer map may have.
bool JitNames::name(Region& region, const GeneratedCode& process) {
  if (region.sampled.empty() && region.nameless.empty()) return false;
  const CodeMaps maps = process.maps();

  const uint64_t version = maps.version;
  std::vector<uint64_t> frames;
  std::vector<uint64_t> addresses;
  const auto want = [&](uint64_t frame) {
    if (std::exchange(frames_[frame].version, version) == version) return;
    frames.push_back(frame);
    addresses.push_back(region.base + (frame & UINT32_MAX));
  };
  std::ranges::for_each(region.sampled, want);
  if (std::exchange(region.version, version) != version) std::ranges::for_each(region.nameless, want);

  const std::optional<std::vector<Symbolized>> answers = ask(process, maps, addresses);
  for (size_t i = 0; i < frames.size(); ++i) {
    Known& known = frames_[frames[i]];
    if (!answers) known.version = region.version = std::nullopt;
    if (answers || !known.location)
      place(frames[i], region, location_of(addresses[i], answers ? &(*answers)[i] : nullptr));
  }
  const auto is_named = [this](uint64_t frame) { return frames_[frame].is_named; };
  if (!frames.empty()) std::erase_if(region.nameless, is_named);
  return std::ranges::any_of(region.sampled, [&](uint64_t frame) {
    return !is_named(frame) && frames_[frame].misses <= kMaxMisses;
  });
}

void JitNames::place(uint64_t frame, Region& region, Location location) {
  Known& known = frames_[frame];
  const std::optional<LocationId> before = known.location;
  const bool is_named = !location.lines.empty();
  if (before && !known.is_named) {
    if (is_named) builder_.revise(*before, std::move(location));
  } else if (!is_named) {
    known.location = builder_.provisional_location(location);
    if (region.nameless.size() < kMaxNameless) region.nameless.push_back(frame);
  } else if (!before || builder_.profile().locations[*before] != location) {
    known.location = builder_.location(location);
  }
  known.is_named = is_named;
  known.misses = is_named ? 0 : known.misses + 1;
  has_moved_ |= before && known.location != before;
}

std::optional<std::vector<Symbolized>> JitNames::ask(const GeneratedCode& process, const CodeMaps& maps,
                                                     std::span<const uint64_t> addresses) {
  std::vector<Symbolized> best(addresses.size());
  if (addresses.empty()) return best;
  for (const auto& map : maps.files) {
    Result<std::vector<Symbolized>> answers =
        symbols_.resolve_jit(map, addresses, maps.process_name + ", pid " + std::to_string(process.pid()));
    if (!answers && answers.error().code == EAGAIN) return std::nullopt;
    for (size_t i = 0; answers && i < best.size(); ++i) {
      std::vector<SourceFrame>& found = (*answers)[i].frames;
      if (!found.empty() && (best[i].frames.empty() || best[i].frames[0].system_name == found[0].system_name))
        best[i].frames = std::move(found);
    }
  }
  return best;
}

Location JitNames::location_of(uint64_t address, const Symbolized* answer) {
  const bool is_named = answer != nullptr && !answer->frames.empty();
  const std::string_view module = is_named ? runtime_of_generated_code().module : "[anon]";
  Location location{builder_.mapping({builder_.string(module), 0, 0, kUserEnd, 0}), address, {}};
  if (is_named) location.lines.push_back(line_of(builder_, answer->frames.front()));
  return location;
}

}  // namespace wick
