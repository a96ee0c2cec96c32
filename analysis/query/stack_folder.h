// The one rule for which frames of a stack are shown at a level, for files, summaries and stalls.
//
// What becomes of the native frames up to a script frame does not depend on those after it. So a stack costs
// a step only for each frame after the last script frame that it shares with the stack before.
#pragma once

#include <span>
#include <vector>

#include "analysis/query/frame_roles.h"

namespace wick {

class StackFolder {
 public:
  // A stack is a list of places in `roles`, the root first. Those must outlive it, and may grow.
  explicit StackFolder(const std::vector<FrameRole>& roles) : roles_(roles) {}

  // Whether the level folds any of its frames, which is never all. `shared` frames are those of the last
  // call.
  bool fold(std::span<const uint32_t> stack, FrameLevel level, size_t shared = 0);

  // If it did: the depths of the others, in order.
  [[nodiscard]] std::span<const uint32_t> kept() const { return kept_; }

 private:
  struct Script {
    uint32_t depth = 0;
    uint32_t kept = 0;  // Up to and with it.
  };

  [[nodiscard]] const FrameRole& role(size_t depth) const { return roles_[stack_[depth]]; }
  void keep_start(size_t end);
  void keep_calls(size_t begin, size_t end, uint32_t interpreter);
  void keep_app();

  const std::vector<FrameRole>& roles_;
  std::span<const uint32_t> stack_;
  std::vector<Script> scripts_;
  uint32_t host_ = 0;  // The file of a program that has the interpreter linked in.
  std::vector<uint32_t> of_script_;
  std::vector<uint32_t> of_app_;
  std::span<const uint32_t> kept_;
};

}  // namespace wick
