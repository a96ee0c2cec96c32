// Turns the stacks of drains into the named locations of one profile. Runs on the window's thread.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <chrono>
#include <span>
#include <vector>

#include "daemon/stacks/drain.h"
#include "daemon/window/jit_names.h"
#include "daemon/window/kernel_frames.h"
#include "daemon/window/symbol_cache.h"
#include "profile/profile_builder.h"

namespace wick {

// A kernel stack, and what its names say.
struct KernelStack {
  std::vector<LocationId> locations;
  size_t hook_frames = 0;
  size_t scheduler_frames = 0;
  std::string_view wait_reason = "other";
  std::string_view io_wait_reason = "disk";  // If the kernel has marked the thread as waiting for I/O.
  std::optional<Interrupt> interrupt;
};

class Locations {
 public:
  Locations(ProfileBuilder& builder, SymbolCache& symbols) : builder_(builder), symbols_(symbols) {}

  // Names every frame of these counts that is new, with one call to the worker for each file.
  void learn(std::span<const Count> counts);

  // These take stacks that have been learnt, or null. Results are valid until learn().
  const KernelStack& kernel_stack(const Stack* stack);

  // How many frames of an allocation's stack are `malloc`, `new` and their like, which would head every
  // report.
  size_t allocator_frames(const Stack* user);

  // The kernel frames from `first` up to `end`, then the user frames from `first_user` on.
  StackId stack_of(const Stack* kernel, size_t first, size_t end, const Stack* user, size_t first_user);

  // Of one frame with that name, which stands for no code.
  StackId stack_named(std::string_view name);

  // Of the look-up tables, without the profile.
  [[nodiscard]] size_t memory_bytes() const;

 private:
  void forget_stacks();
  void forget_nameless();
  void learn_kernel(std::span<const uint64_t> addresses);
  void learn_file(const std::shared_ptr<const MappedFile>& file, std::span<const uint64_t> offsets);
  void learn_interpreted(uint64_t frame, const Stack& stack);
  void learn_gap();
  LocationId add(MappingId mapping, const KnownSymbols::Place& place);
  LocationId kernel_location(uint64_t address);
  LocationId user_location(uint64_t frame);
  [[nodiscard]] std::string_view function_at(LocationId location) const;

  ProfileBuilder& builder_;
  SymbolCache& symbols_;
  JitNames jit_{builder_, symbols_};
  uint64_t kernel_version_ = 0;
  absl::flat_hash_map<uint64_t, LocationId> kernel_;
  absl::flat_hash_map<uint64_t, LocationId> user_;
  // By the stacks' hashes.
  absl::flat_hash_set<uint64_t> learnt_;
  absl::node_hash_map<uint64_t, KernelStack> kernel_stacks_;
  absl::flat_hash_map<std::tuple<uint64_t, uint16_t, uint16_t, uint16_t, uint64_t>, StackId> stacks_;
  std::vector<LocationId> frames_;
  // Frames whose names were lost with a worker, or may yet come.
  std::vector<uint64_t> nameless_;
  std::chrono::steady_clock::time_point next_retry_;
};

}  // namespace wick
