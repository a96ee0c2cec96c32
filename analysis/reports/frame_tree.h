// The stacks of any number of profiles as one tree of parent links, down to the line.
//
// Everything is known by its index, and a parent comes before its children.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "analysis/reports/name_table.h"
#include "analysis/reports/stalls_stack.h"
#include "runtimes/call_kind.h"

namespace wick {

enum class ThreadState : uint8_t { kRunning, kRunqueue, kBlocked, kParked };

class FrameTree {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  // Text is an id in names(), where 0 is empty.
  struct Module {
    uint32_t path = 0;
    uint32_t build_id = 0;
  };
  struct Routine {
    uint32_t name = 0;
    uint32_t module = kNone;
    uint32_t file = 0;
    int64_t start_line = 0;
    CallKind kind = CallKind::kNative;  // Never `inlined`.
  };
  struct Place {
    uint32_t routine = 0;
    int64_t line = 0;                           // In the routine's file, or 0.
    uint32_t inline_depth = 0;                  // 0 for the function that holds the code.
    ThreadState state = ThreadState::kRunning;  // Only a leaf has another.
  };
  struct Link {
    uint32_t parent = kNone;
    uint32_t place = 0;
  };

  FrameTree() { names_.id(""); }

  // Call it for each profile, before stack() with that profile's ids.
  void begin(const Profile& profile);
  uint32_t stack(StackId id, ThreadState state);
  // kNone if it has no frames.
  uint32_t stack(const StallStack& stall);

  [[nodiscard]] NameTable& names() { return names_; }
  [[nodiscard]] const std::vector<Module>& modules() const { return modules_; }
  [[nodiscard]] const std::vector<Routine>& routines() const { return routines_; }
  [[nodiscard]] const std::vector<Place>& places() const { return places_; }
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }

 private:
  uint32_t module(const Mapping& mapping);
  uint32_t routine(const Routine& routine);
  uint32_t place(const Place& place);
  uint32_t link(uint32_t parent, uint32_t place);
  std::vector<Place> places_at(const Location& location);

  NameTable names_;
  std::vector<Module> modules_;
  std::vector<Routine> routines_;
  std::vector<Place> places_;
  std::vector<Link> links_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> module_ids_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t, int64_t>, uint32_t> routine_ids_;
  absl::flat_hash_map<std::tuple<uint32_t, int64_t, uint32_t, ThreadState>, uint32_t> place_ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> link_ids_;

  const Profile* profile_ = nullptr;
  std::vector<std::vector<Place>> locations_;  // The outermost first. Empty until they are needed.
  absl::flat_hash_map<std::pair<StackId, ThreadState>, uint32_t> stacks_;
};

}  // namespace wick
