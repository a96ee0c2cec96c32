#include "daemon/stacks/drain.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace wick {
namespace {

std::string_view name_of(wick_end end) {
  switch (end) {
    case WICK_END_ROOT:
      return {};
    case WICK_END_TOO_DEEP:
      return "too_deep";
    case WICK_END_NO_MAPPING:
      return "no_mapping";
    case WICK_END_NOT_YET:
    case WICK_END_NO_TABLE:
      return "table_not_ready";
    case WICK_END_TABLE_FAILED:
      return "table_failed";
    case WICK_END_UNREADABLE_STACK:
      return "unreadable_stack";
    case WICK_END_UNSUPPORTED_RULE:
      return "unsupported_rule";
    case WICK_END_NO_FRAME_POINTER:
      return "no_frame_pointer";
    case WICK_END_32_BIT:
      return "32_bit";
    case WICK_END_RING_FULL:
      return "ring_full";
    case WICK_END_NOT_READ:
      return "stack_not_read";
    case WICK_END_TOO_COSTLY:
      return "too_costly";
    case WICK_END_FALSE_ROOT:
      return "false_root";
    case WICK_END_SKIPPED_FRAMES:
      return "skipped_frames";
    case WICK_FOR_THE_ENGINE:
    case WICK_END_GENERATED_CODE:
      return "generated_code";
    case WICK_END_UNKNOWN_RUNTIME:
      return "unknown_runtime";
  }
  return "unknown";
}

}  // namespace

void Stack::finish(wick_end reason) {
  const bool has_gap = std::ranges::find(frames, WICK_FRAME_GAP) != frames.end();
  end = reason == WICK_END_ROOT && has_gap ? WICK_END_SKIPPED_FRAMES : reason;
  hash = absl::HashOf(frames, static_cast<int>(end));
}

std::string_view Count::why_broken() const {
  if (kernel && kernel->end != WICK_END_ROOT) return name_of(kernel->end);
  if (!user) return {};
  return name_of(user->end);
}

}  // namespace wick
