// A thread's Python frames, on their way into a native stack that the daemon walks.
#pragma once

#include <cstdint>
#include <vector>

#include "bpf/python/walk.h"

namespace wick {

class PythonFrames {
 public:
  PythonFrames() = default;
  explicit PythonFrames(const wick_python_stack& stack);

  // Puts the groups that are anchored from `low` up to `high` before the last of `frames`, as far as there is
  // room. Returns whether frames had to be left out.
  bool weave(std::vector<uint64_t>& frames, uint64_t low, uint64_t high, size_t room);

  // For a native stack that has broken off.
  void append_rest(std::vector<uint64_t>& frames, size_t room);

  [[nodiscard]] bool is_woven() const { return woven_ == words_.size(); }

  // Frames and anchors.
  [[nodiscard]] const std::vector<uint64_t>& words() const { return words_; }
  [[nodiscard]] size_t bytes() const { return words_.size() * sizeof(uint64_t); }

 private:
  std::vector<uint64_t> take(uint64_t low, uint64_t high);

  std::vector<uint64_t> words_;
  size_t woven_ = 0;
  bool is_cut_ = false;
};

}  // namespace wick
