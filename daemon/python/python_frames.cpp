#include "daemon/python/python_frames.h"

#include <algorithm>
#include <utility>

#include "bpf/shared.h"
#include "daemon/python/python_code.h"

namespace wick {

PythonFrames::PythonFrames(const wick_python_stack& stack)
    : words_(stack.words + stack.woven, stack.words + stack.count), is_cut_(stack.is_cut != 0) {}

bool PythonFrames::weave(std::vector<uint64_t>& frames, const wick_weave_span& span) {
  if (is_woven()) return false;
  for (bool has_gap = false; !is_woven(); ++woven_) {
    const uint64_t word = words_[woven_];
    if (frames.size() >= WICK_MAX_FRAMES - 1) return true;
    if (is_python_frame(word)) {
      frames.push_back(word);
      continue;
    }
    const wick_group_place place = wick_place_group(word, is_cut_, &span);
    if (place == WICK_GROUP_LATER) return false;
    if (place == WICK_GROUP_PASSED && !std::exchange(has_gap, true)) append_gap(frames);
  }
  return is_cut_;
}

void PythonFrames::append_rest(std::vector<uint64_t>& frames) {
  if (is_woven()) return;
  const bool is_crowded = frames.size() + words_.size() - woven_ >= WICK_MAX_FRAMES - 1;
  if (is_crowded && frames.size() > WICK_PYTHON_ONLY_FROM &&
      !is_python_frame(frames[WICK_PYTHON_ONLY_FROM - 1])) {
    std::vector<uint64_t> rest = {0};  // An anchor, for the gap.
    std::copy_if(frames.begin() + WICK_PYTHON_ONLY_FROM, frames.end(), std::back_inserter(rest),
                 is_python_frame);
    words_.insert(words_.begin() + static_cast<ptrdiff_t>(woven_), rest.begin(), rest.end());
    frames.resize(WICK_PYTHON_ONLY_FROM);
  }
  weave(frames, wick_whole_stack());
}

void append_gap(std::vector<uint64_t>& frames) {
  if (frames.empty() || (frames.back() != WICK_FRAME_GAP && frames.size() < WICK_MAX_FRAMES - 1))
    frames.push_back(WICK_FRAME_GAP);
}

}  // namespace wick
