#include "daemon/python/python_frames.h"

#include <algorithm>

#include "daemon/python/python_code.h"

namespace wick {

PythonFrames::PythonFrames(const wick_python_stack& stack)
    : words_(stack.words + stack.woven, stack.words + stack.count), is_cut_(stack.is_cut != 0) {}

std::vector<uint64_t> PythonFrames::take(uint64_t low, uint64_t high) {
  std::vector<uint64_t> frames;
  for (; woven_ < words_.size(); ++woven_) {
    if (is_python_frame(words_[woven_])) {
      frames.push_back(words_[woven_]);
    } else if (!wick_is_anchored_in(words_[woven_], is_cut_, low, high)) {
      break;
    }
  }
  return frames;
}

bool PythonFrames::weave(std::vector<uint64_t>& frames, uint64_t low, uint64_t high, size_t room) {
  std::vector<uint64_t> due = take(low, high);
  const bool is_too_many = due.size() > room;
  due.resize(std::min(due.size(), room));
  frames.insert(frames.end() - 1, due.begin(), due.end());
  return is_too_many || (is_cut_ && woven_ == words_.size());
}

void PythonFrames::append_rest(std::vector<uint64_t>& frames, size_t room) {
  std::vector<uint64_t> rest = take(0, UINT64_MAX);
  rest.resize(std::min(rest.size(), room));
  frames.insert(frames.end(), rest.begin(), rest.end());
}

}  // namespace wick
