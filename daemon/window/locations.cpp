#include "daemon/window/locations.h"

#include <algorithm>

#include "runtimes/code.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

constexpr uint64_t kKernelStart = 0xffffffff80000000;
constexpr std::chrono::seconds kBetweenRetries{3};

uint64_t hash_of(const Stack* stack) { return stack != nullptr ? stack->hash : 0; }

}  // namespace

void Locations::forget_stacks() {
  learnt_.clear();
  kernel_stacks_.clear();
  stacks_.clear();
}

// Rows that are already in the profile stay as they are. Later ones get new locations.
void Locations::forget_nameless() {
  const auto now = std::chrono::steady_clock::now();
  if (nameless_.empty() || now < next_retry_) return;
  next_retry_ = now + kBetweenRetries;
  for (const uint64_t frame : std::exchange(nameless_, {})) {
    kernel_.erase(frame);
    user_.erase(frame);
  }
  forget_stacks();
}

size_t Locations::memory_bytes() const {
  const auto slots = [](const auto& table) { return table.capacity() * (sizeof(*table.begin()) + 1); };
  constexpr size_t kKernelStackBytes = sizeof(KernelStack) + 16 * sizeof(LocationId);
  return slots(kernel_) + slots(user_) + slots(learnt_) + slots(stacks_) + jit_.memory_bytes() +
         kernel_stacks_.size() * kKernelStackBytes;
}

void Locations::learn(std::span<const Count> counts) {
  if (const uint64_t version = symbols_.kernel_version();
      std::exchange(kernel_version_, version) != version) {
    kernel_.clear();
    forget_stacks();
  }
  forget_nameless();
  if (jit_.learn(counts)) stacks_.clear();
  std::vector<uint64_t> kernel;
  std::map<uint32_t, std::shared_ptr<const MappedFile>> files;
  absl::flat_hash_map<uint32_t, std::vector<uint64_t>> offsets;
  absl::flat_hash_set<uint64_t> listed;
  for (const Count& count : counts) {
    for (const Stack* stack : {count.kernel.get(), count.waker.get()}) {
      if (stack == nullptr || !learnt_.insert(stack->hash).second) continue;
      for (size_t i = 0; i < stack->frames.size(); ++i) {
        const uint64_t address = stack->frames[i] - (i > 0 ? 1 : 0);
        if (!kernel_.contains(address) && listed.insert(address).second) kernel.push_back(address);
      }
    }
    if (!count.user || !learnt_.insert(count.user->hash).second) continue;
    for (const auto& file : count.user->files) {
      if (!file->jit_process()) files.try_emplace(file->id(), file);
    }
    for (const uint64_t frame : count.user->frames) {
      if (user_.contains(frame)) continue;
      if (wick_kind_of_frame(frame) >= WICK_FIRST_RUNTIME) {
        learn_interpreted(frame, *count.user);
      } else if (frame == WICK_FRAME_GAP) {
        learn_gap();
      } else if (listed.insert(frame).second) {
        offsets[file_id_of(frame)].push_back(frame & UINT32_MAX);
      }
    }
  }
  learn_kernel(kernel);
  for (const auto& [id, file] : files) {
    if (const auto wanted = offsets.find(id); wanted != offsets.end()) learn_file(file, wanted->second);
  }
}

void Locations::learn_kernel(std::span<const uint64_t> addresses) {
  if (addresses.empty()) return;
  const KnownSymbols& known = symbols_.resolve_kernel(addresses);
  const MappingId mapping = builder_.mapping({builder_.string("[kernel]"), 0, kKernelStart, UINT64_MAX, 0});
  // Without a name the address is of no use, and would give away where the kernel was loaded.
  const KnownSymbols::Place nameless{kKernelStart, {}};
  for (const uint64_t address : addresses) {
    const KnownSymbols::Place* place = known.find(address);
    if (place == nullptr && known.may_recover) nameless_.push_back(address);
    kernel_[address] = add(mapping, place != nullptr ? *place : nameless);
  }
}

void Locations::learn_file(const std::shared_ptr<const MappedFile>& file, std::span<const uint64_t> offsets) {
  const KnownSymbols& known = symbols_.resolve(file, offsets);
  const StringId path = builder_.string(file->path());
  const StringId build_id = builder_.string(known.build_id);
  const Segment whole_file{.size = uint64_t{1} << 32};
  const wick_mapping in_file{.file = file->id()};
  for (const uint64_t offset : offsets) {
    const Segment* found = code_segment(known.segments, FileOffset{offset});
    const Segment& segment = found != nullptr ? *found : whole_file;
    const MappingId mapping = builder_.mapping(
        {path, build_id, raw(segment.address), raw(segment.address) + segment.size, raw(segment.offset)});
    const KnownSymbols::Place* place = found != nullptr ? known.find(offset) : nullptr;
    const KnownSymbols::Place nameless{raw(segment.to_address(FileOffset{offset})), {}};
    const uint64_t frame = wick_frame(&in_file, offset);
    if (place == nullptr && known.may_recover) nameless_.push_back(frame);
    user_[frame] = add(mapping, place != nullptr ? *place : nameless);
  }
}

void Locations::learn_interpreted(uint64_t frame, const Stack& stack) {
  const uint32_t kind = wick_kind_of_frame(frame);
  const Runtime* const runtime = runtime_of_kind(kind);
  if (runtime == nullptr) return;
  Location location{builder_.mapping({builder_.string(runtime->module), 0, 0, kUserEnd, 0}), 0, {}};
  const auto code = std::ranges::lower_bound(stack.codes, code_of(frame), {}, &Code::id);
  if (code != stack.codes.end() && (*code)->id == code_of(frame)) {
    for (const SourceFrame& source : (*code)->name(frame))
      location.lines.push_back(line_of(builder_, source));
  }
  if (location.lines.empty() && frame != wick_code_frame(kind, WICK_UNKNOWN_CODE)) nameless_.push_back(frame);
  user_[frame] = builder_.location(location);
}

void Locations::learn_gap() {
  const StringId name = builder_.string("[missing frames]");
  const MappingId mapping = builder_.mapping({builder_.string("[unwind]"), 0, 0, kUserEnd, 0});
  user_[WICK_FRAME_GAP] = builder_.location({mapping, 0, {{builder_.function({name, name, 0, 0}), 0}}});
}

LocationId Locations::add(MappingId mapping, const KnownSymbols::Place& place) {
  Location location{mapping, place.address, {}};
  for (const KnownSymbols::Frame& frame : place.frames) {
    const Function function{builder_.string(*frame.function), builder_.string(*frame.system_name),
                            builder_.string(*frame.file), frame.start_line};
    location.lines.push_back({builder_.function(function), frame.line});
  }
  return builder_.location(location);
}

LocationId Locations::kernel_location(uint64_t address) {
  if (!kernel_.contains(address)) learn_kernel({&address, 1});
  return kernel_[address];
}

LocationId Locations::user_location(uint64_t frame) {
  if (const std::optional<LocationId> generated = jit_.find(frame)) return *generated;
  const auto [known, is_new] = user_.try_emplace(frame);
  if (is_new) {
    const bool has_file = file_id_of(frame) != WICK_NO_FILE;
    const MappingId mapping =
        builder_.mapping({builder_.string(has_file ? "[unknown]" : "[anon]"), 0, 0, kUserEnd, 0});
    known->second = add(mapping, {has_file ? frame & UINT32_MAX : frame, {}});
  }
  return known->second;
}

std::string_view Locations::function_at(LocationId location) const {
  const Profile& profile = builder_.profile();
  const std::vector<Line>& lines = profile.locations[location].lines;
  return lines.empty() ? std::string_view() : profile.strings[profile.functions[lines.back().function].name];
}

const KernelStack& Locations::kernel_stack(const Stack* stack) {
  static const KernelStack none;
  if (stack == nullptr) return none;
  const auto [known, is_new] = kernel_stacks_.try_emplace(stack->hash);
  KernelStack& named = known->second;
  if (!is_new) return named;
  bool is_return_address = false;
  for (const uint64_t address : stack->frames) {
    named.locations.push_back(kernel_location(address - (is_return_address ? 1 : 0)));
    is_return_address = !is_entry_point(function_at(named.locations.back()));
  }
  std::vector<std::string_view> names(named.locations.size());
  std::ranges::transform(named.locations, names.begin(), [this](LocationId id) { return function_at(id); });
  named.hook_frames = hook_frames(names);
  named.scheduler_frames = scheduler_frames(names);
  named.wait_reason = wait_reason(names, false);
  named.io_wait_reason = wait_reason(names, true);
  named.interrupt = interrupt_in(names);
  return named;
}

// The leaf is the probed function. The C++ library's `new` has no probe, and calls that.
size_t Locations::allocator_frames(const Stack* user) {
  if (user == nullptr || user->frames.size() < 2) return 0;
  size_t frames = 1;
  while (frames + 1 < user->frames.size() &&
         function_at(user_location(user->frames[frames])).starts_with("operator new"))
    ++frames;
  return frames;
}

StackId Locations::stack_named(std::string_view name) {
  const StringId text = builder_.string(name);
  const MappingId mapping = builder_.mapping({builder_.string("[heap]"), 0, 0, kUserEnd, 0});
  frames_ = {builder_.location({mapping, 0, {{builder_.function({text, text})}}})};
  return builder_.stack(frames_);
}

StackId Locations::stack_of(const Stack* kernel, size_t first, size_t end, const Stack* user,
                            size_t first_user) {
  const decltype(stacks_)::key_type key(hash_of(kernel), first, end, first_user, hash_of(user));
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  const auto kernel_frames = std::span(kernel_stack(kernel).locations).first(end).subspan(first);
  frames_.assign(kernel_frames.begin(), kernel_frames.end());
  if (user != nullptr) {
    for (const uint64_t frame : std::span(user->frames).subspan(first_user))
      frames_.push_back(user_location(frame));
  }
  return stacks_[key] = builder_.stack(frames_);
}

}  // namespace wick
