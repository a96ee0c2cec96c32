#include "analysis/query/folded_paths.h"

#include <algorithm>

#include "analysis/reports/frame_owner.h"
#include "runtimes/runtime.h"

namespace wick {

std::unique_ptr<FoldedPaths> FoldedPaths::make(const SectionTables& tables, FrameLevel level) {
  const auto is_script = [&](const SummaryFrame& frame) {
    return frame.kind == CallKind::kInterpreted && is_script_module(tables.strings[frame.module]);
  };
  if (level == FrameLevel::kAll ||
      (level == FrameLevel::kScript && std::ranges::none_of(tables.frames, is_script)))
    return nullptr;
  return std::make_unique<FoldedPaths>(tables, level);
}

FoldedPaths::FoldedPaths(const SectionTables& tables, FrameLevel level) : level_(level), tables_(tables) {
  FrameRoles judge(level);
  for (SummaryFrame frame : tables.frames) {
    const std::string_view module = tables.strings[frame.module];
    roles_.push_back(judge.of(tables.strings[frame.name], tables.strings[frame.file], module));
    // Only `app` tells the calls at one address apart.
    if (level != FrameLevel::kApp || frame.kind != CallKind::kInlined) {
      outermost_.push_back(outermost_.size());
      continue;
    }
    frame.kind = runtime_of_module(module) != nullptr ? CallKind::kInterpreted : CallKind::kNative;
    outermost_.push_back(tables_.frames.size());
    tables_.frames.push_back(frame);
  }
}

// A call is no longer inlined if all that it was inlined into is folded.
uint32_t FoldedPaths::frame_at(FramePath stack, size_t depth, size_t after_last_kept) const {
  const uint32_t id = stack[depth];
  if (outermost_[id] == id) return id;
  const auto is_inlined = [this](uint32_t other) { return outermost_[other] != other; };
  return std::ranges::all_of(stack.first(depth).subspan(after_last_kept), is_inlined) ? id : outermost_[id];
}

bool FoldedPaths::fold(FramePath& path, size_t& shared) {
  const FramePath stack = path.subspan(1);
  const bool is_folded = folder_.fold(stack, level_, std::max<size_t>(shared, 1) - 1);
  const bool was_folded = std::exchange(was_folded_, is_folded);
  // Beside a path that was not folded, only the process is known to be the same.
  if (is_folded != was_folded) shared = std::min<size_t>(shared, 1);
  if (!is_folded) return false;

  const std::span<const uint32_t> kept = folder_.kept();
  size_t same = was_folded && shared != 0 ? path_.size() : shared;
  path_.resize(kept.size() + 1);
  path_[0] = path[0];
  for (size_t i = 0; i < kept.size(); ++i) {
    const uint32_t id = frame_at(stack, kept[i], i == 0 ? 0 : kept[i - 1] + 1);
    if (std::exchange(path_[i + 1], id) != id) same = std::min(same, i + 1);
  }
  path = path_;
  shared = std::min(same, path_.size());
  return true;
}

}  // namespace wick
