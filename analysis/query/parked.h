// Tells threads that are parked, waiting for work, from threads that are held up in the middle of it.
//
// The `wait` label settles most cases. Every futex is `lock`, though, so only the frames can tell a mutex
// from a condition variable.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profile/profile.h"

namespace wick {

class ParkedWaits {
 public:
  // Each function and stack is judged once, when a sample first needs it.
  explicit ParkedWaits(const Profile& profile);

  // Whether the sample's blocked time is that of a parked thread.
  bool is_parked(const Sample& sample);

 private:
  // What frames show. Of two frames in a stack, the later in this list decides.
  enum class Sign : uint8_t { kNone, kParks, kLocks };

  struct StackSigns {
    Sign sign = Sign::kNone;
    bool has_user_frames = false;
    bool is_in_nameless_libc = false;
  };

  Sign judge_function(FunctionId id);
  StackSigns judge_stack(StackId id);

  const Profile& profile_;
  std::vector<bool> has_names_;  // By mapping: whether any of its locations has a name.
  std::vector<std::optional<Sign>> functions_;
  std::vector<std::optional<StackSigns>> stacks_;
};

}  // namespace wick
