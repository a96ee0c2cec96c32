// A thread's Python frames, on their way into a native stack that the daemon walks.
#pragma once

#include <cstdint>
#include <vector>

#include "bpf/python/walk.h"
#include "bpf/python/weave.h"

namespace wick {

class PythonFrames {
 public:
  PythonFrames() = default;
  explicit PythonFrames(const wick_python_stack& stack);

  // Appends the groups that belong in `span`, and leaves room for the native frame after them. Returns
  // whether frames had to be left out.
  bool weave(std::vector<uint64_t>& frames, const wick_weave_span& span);

  // For a native stack that has ended.
  void append_rest(std::vector<uint64_t>& frames);

  // Frames and anchors.
  [[nodiscard]] const std::vector<uint64_t>& words() const { return words_; }
  [[nodiscard]] size_t bytes() const { return words_.size() * sizeof(uint64_t); }

 private:
  [[nodiscard]] bool is_woven() const { return woven_ == words_.size(); }

  std::vector<uint64_t> words_;
  size_t woven_ = 0;
  bool is_cut_ = false;
};

// Unless one is there already, or there is no room for a frame after it.
void append_gap(std::vector<uint64_t>& frames);

}  // namespace wick
