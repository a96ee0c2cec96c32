// A stack down to the line, and the frame in it that a reader should see first.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "analysis/query/frame_roles.h"
#include "analysis/reports/frame_owner.h"
#include "analysis/reports/name_table.h"
#include "profile/profile.h"

namespace wick {

// Its text is in a NameTable.
struct StallFrame {
  std::string_view function;
  std::string_view file;  // Empty if it is not known.
  int64_t line = 0;
};

// It is whole, for the rules that look at it. People get shown().
struct StallStack {
  std::vector<StallFrame> frames;  // The leaf first, with a frame for each inlined call.
  // The first that is not of the kernel, a standard library, an interpreter or an installed package. Failing
  // that, the first of the next best of those.
  size_t own_frame = 0;
  size_t kernel_frames = 0;
  FrameOwner best_owner = FrameOwner::kKernel;
  std::vector<FrameLevel> last_levels;  // By frame: the last that shows it. Or empty, if all do.
  FrameLevel level = FrameLevel::kAll;  // That was asked for.

  [[nodiscard]] StallFrame own() const { return frames.empty() ? StallFrame() : frames[own_frame]; }

  // If its own frame is folded, that becomes the one which it is folded into, or the innermost of a
  // script that is all standard library.
  [[nodiscard]] StallStack shown() const { return shown_at(level); }
  [[nodiscard]] StallStack shown_at(FrameLevel other) const;
  [[nodiscard]] bool is_folded(size_t frame) const {
    return frame < last_levels.size() && last_levels[frame] < level;
  }
};

// Reads the stacks of one profile after another. Each function is judged once.
class StallStacks {
 public:
  explicit StallStacks(FrameLevel level = FrameLevel::kAll) : level_(level) {}

  // Call it before the others, for each profile.
  void begin(const Profile& profile);

  std::shared_ptr<const StallStack> stack(StackId id);
  // Much cheaper than the whole stack.
  StallFrame own_frame(StackId id);
  // Equal in any of the profiles for stacks with the same functions, apart from the kernel's and standard
  // ones.
  uint64_t hash_of_functions(StackId id);

  // It must outlive the frames.
  [[nodiscard]] std::shared_ptr<const NameTable> names() const { return names_; }

 private:
  struct OwnedFrame {
    StallFrame frame;
    FrameOwner owner = FrameOwner::kKernel;
    uint32_t role = 0;  // In `roles_`.
  };

  const std::vector<OwnedFrame>& frames_at(LocationId id);

  FrameLevel level_;
  FrameRoles judge_{FrameLevel::kApp};
  std::vector<FrameRole> roles_;
  const Profile* profile_ = nullptr;
  std::shared_ptr<NameTable> names_ = std::make_shared<NameTable>();
  // By the addresses of the function's, the file's and the module's names in that table.
  absl::flat_hash_map<std::tuple<const void*, const void*, const void*>, std::pair<FrameOwner, uint32_t>>
      owners_;
  std::vector<std::vector<OwnedFrame>> locations_;
  std::vector<std::shared_ptr<const StallStack>> stacks_;
};

}  // namespace wick
