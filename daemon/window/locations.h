// Turns the stacks of drains into the named locations of one profile. Runs on the window's thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "daemon/stacks/drain.h"
#include "daemon/window/symbol_cache.h"
#include "profile/profile_builder.h"

namespace wick {

class Locations {
 public:
  Locations(ProfileBuilder& builder, SymbolCache& symbols) : builder_(builder), symbols_(symbols) {}

  // Names every frame of these counts that is new, with one call to the worker for each file.
  void learn(std::span<const Count> counts);

  // Kernel frames, then user frames. The count must have been learnt.
  StackId stack_of(const Count& count);

 private:
  void learn_kernel(std::span<const uint64_t> addresses);
  void learn_file(const std::shared_ptr<const MappedFile>& file, std::span<const uint64_t> offsets);
  LocationId add(MappingId mapping, const KnownSymbols::Place& place);
  LocationId kernel_location(uint64_t address);
  LocationId user_location(uint64_t frame);
  void append_kernel_frames(const Stack& stack);
  [[nodiscard]] std::string_view function_at(LocationId location) const;

  ProfileBuilder& builder_;
  SymbolCache& symbols_;
  absl::flat_hash_map<uint64_t, LocationId> kernel_;
  absl::flat_hash_map<uint64_t, LocationId> user_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, StackId> stacks_;  // By kernel and user stack id.
  std::vector<LocationId> frames_;
};

}  // namespace wick
