#include "symbolizer/symbols/go_frames.h"

#include <algorithm>

#include "symbolizer/go/go_function.h"

namespace wick {
namespace {

// The calls in a damaged table can form a loop.
constexpr size_t kMaxInlinedCalls = 127;

}  // namespace

std::vector<SourceFrame> go_frames_at(const GoModule& module, ElfAddress address) {
  // A return address is looked up one byte early, and a signal handler's is the trampoline's entry.
  const ElfAddress next{raw(address) + 1};
  std::optional<GoFunction> function = GoFunction::at(module, next);
  if (function && function->entry() == next && function->is_signal_trampoline()) address = next;
  function = GoFunction::at(module, address);
  if (!function || function->name().empty()) return {};
  uint64_t offset = raw(address) - raw(function->entry());
  if (function->line_at(offset) < 0) return {};

  std::vector<SourceFrame> frames;
  const auto add_frame = [&](std::string_view name, uint32_t start_line) {
    frames.push_back({.function = std::string(name),
                      .system_name = std::string(name),
                      .file = std::string(function->file_at(offset)),
                      .line = static_cast<uint32_t>(std::max(function->line_at(offset), 0)),
                      .start_line = start_line});
  };
  while (frames.size() < kMaxInlinedCalls) {
    const std::optional<GoInlinedCall> call = function->inlined_call_at(offset);
    if (!call) break;
    add_frame(call->name, call->start_line);
    offset = call->call_offset;
  }
  add_frame(function->name(), function->start_line());
  return frames;
}

}  // namespace wick
