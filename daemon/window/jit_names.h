// The locations of generated code in one profile. Runs on the window's thread.
//
// An address means different code at different times, so it is asked for again whenever its map has changed.
// Code can also be sampled before it is in the map. Its location then gets the name once it is.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "daemon/stacks/drain.h"
#include "daemon/window/symbol_cache.h"
#include "profile/profile_builder.h"

namespace wick {

// The limit of a mapping that has no file.
inline constexpr uint64_t kUserEnd = uint64_t{1} << 57;

Line line_of(ProfileBuilder& builder, const SourceFrame& frame);

class GeneratedCode;
struct CodeMaps;

class JitNames {
 public:
  JitNames(ProfileBuilder& builder, SymbolCache& symbols) : builder_(builder), symbols_(symbols) {}

  // Returns whether a frame now has another location than it had.
  bool learn(std::span<const Count> counts);

  // Nothing for a frame that is not in generated code.
  [[nodiscard]] std::optional<LocationId> find(uint64_t frame) const;

  [[nodiscard]] size_t memory_bytes() const;

 private:
  struct Known {
    std::optional<LocationId> location;
    bool is_named = false;
    int misses = 0;                   // Versions of the maps that had no name for it.
    std::optional<uint64_t> version;  // Of the maps that were last asked.
    uint64_t last_call = 0;           // Of learn(), in which it was sampled.
  };
  // One file of generated code.
  struct Region {
    std::weak_ptr<GeneratedCode> process;
    uint64_t base = 0;
    std::vector<uint64_t> sampled;  // Frames, in this call.
    std::vector<uint64_t> nameless;
    std::optional<uint64_t> version;  // Of the maps that were last asked for those.
  };

  void note_frames(const Stack& stack, const MappedFile& file);
  bool name(Region& region, const GeneratedCode& process);
  void place(uint64_t frame, Region& region, Location location);
  std::optional<std::vector<Symbolized>> ask(const GeneratedCode& process, const CodeMaps& maps,
                                             std::span<const uint64_t> addresses);
  Location location_of(uint64_t address, const Symbolized* answer);

  ProfileBuilder& builder_;
  SymbolCache& symbols_;
  absl::flat_hash_map<uint64_t, Known> frames_;
  std::map<uint32_t, Region> regions_;  // By file id.
  uint64_t calls_ = 0;
  bool has_moved_ = false;
};

}  // namespace wick
