#include "analysis/query/stack_folder.h"

#include <algorithm>
#include <numeric>

namespace wick {

using enum FrameRole::Code;
using Origin = FrameRole::Origin;

bool StackFolder::fold(std::span<const uint32_t> stack, FrameLevel level, size_t shared) {
  if (level == FrameLevel::kAll) return false;
  stack_ = stack;
  while (!scripts_.empty() && scripts_.back().depth >= shared) scripts_.pop_back();
  of_script_.resize(scripts_.empty() ? 0 : scripts_.back().kept);
  // Most of a long query's frames pass through this search, so it has no checks of bounds.
  const auto is_script = [roles = roles_.data()](uint32_t id) { return roles[id].code == kScript; };
  for (auto next = stack.begin() + static_cast<ptrdiff_t>(shared);
       (next = std::find_if(next, stack.end(), is_script)) != stack.end(); ++next) {
    const auto depth = static_cast<uint32_t>(next - stack.begin());
    if (scripts_.empty()) {
      keep_start(depth);
    } else {
      keep_calls(scripts_.back().depth + 1, depth, host_);
    }
    of_script_.push_back(depth);
    scripts_.push_back({depth, static_cast<uint32_t>(of_script_.size())});
  }
  if (!scripts_.empty()) {
    // At the end of a stack, nothing tells a host's functions from those of the interpreter in it.
    keep_calls(scripts_.back().depth + 1, stack.size(), 0);
  } else if (level == FrameLevel::kScript) {
    return false;
  } else {
    of_script_.resize(stack.size());
    std::iota(of_script_.begin(), of_script_.end(), 0);
  }
  kept_ = of_script_;
  if (level == FrameLevel::kApp) keep_app();
  return kept_.size() < stack.size();
}

// Before the first script frame. A program that embeds an interpreter keeps its frames, and with them those
// that start its threads, so that its stacks with and without scripts are one tree.
void StackFolder::keep_start(size_t end) {
  size_t first = 0;
  while (first < end && role(first).code == kBorrowed) ++first;
  bool is_kept = first < end && role(first).code == kNative;
  bool has_interpreter = false;
  for (size_t depth = 0; depth < end; ++depth) {
    const FrameRole::Code code = role(depth).code;
    has_interpreter |= code == kInterpreter;
    if (code != kBorrowed) is_kept = code == kNative;
    if (is_kept) of_script_.push_back(depth);
  }
  host_ = has_interpreter || end == 0 ? 0 : role(end - 1).file;
}

// After a script frame. `interpreter` is one more file that counts as that, or 0.
void StackFolder::keep_calls(size_t begin, size_t end, uint32_t interpreter) {
  bool is_kept = false;
  for (size_t depth = begin; depth < end; ++depth) {
    const FrameRole& frame = role(depth);
    if (frame.code != kBorrowed)
      is_kept = frame.code != kInterpreter && (interpreter == 0 || frame.file != interpreter);
    if (is_kept) of_script_.push_back(depth);
  }
}

// Native code that a script's library calls is the library's, wherever its file lies.
void StackFolder::keep_app() {
  of_app_.clear();
  bool is_in_library = false;
  for (const uint32_t depth : of_script_) {
    const FrameRole& frame = role(depth);
    if (frame.code == kScript) is_in_library = frame.origin != Origin::kApp;
    if (frame.origin == Origin::kInstalled && !scripts_.empty() && depth > scripts_[0].depth)
      is_in_library = true;
    if (frame.origin == Origin::kApp && !is_in_library) of_app_.push_back(depth);
  }
  // A stack with nothing of the app's own keeps the next best.
  if (of_app_.empty()) {
    for (const uint32_t depth : of_script_) {
      if (role(depth).code != kKernel) of_app_.push_back(depth);
    }
  }
  if (!of_app_.empty()) kept_ = of_app_;
}

}  // namespace wick
