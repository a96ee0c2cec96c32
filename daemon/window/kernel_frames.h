// What the names in a kernel stack say: why a thread waits, and whether an interrupt was running.
// Every stack here has the leaf first.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace wick {

using FunctionNames = std::span<const std::string_view>;

// How many frames at the leaf belong to Wick's own hook.
size_t hook_frames(FunctionNames names);

// Those, and the frames of the scheduler itself, which every wait would otherwise have as its leaf.
size_t scheduler_frames(FunctionNames names);

// The value of the `wait` label. `waits_for_io` is the kernel's own mark on the thread.
std::string_view wait_reason(FunctionNames names, bool waits_for_io);

struct Interrupt {
  std::string name;   // Such as "irq:timer".
  size_t frames = 0;  // From the leaf to its entry. The rest belong to what it interrupted.
};

std::optional<Interrupt> interrupt_in(FunctionNames names);

// The kernel's assembly entry points for interrupts and exceptions. What they interrupted is no return
// address.
bool is_entry_point(std::string_view name);

}  // namespace wick
