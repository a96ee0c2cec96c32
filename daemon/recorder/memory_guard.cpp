#include "daemon/recorder/memory_guard.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "base/units.h"
#include "symbolizer/worker/resident_pages.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Filling the caches again takes about a second of CPU time.
constexpr auto kBetweenEvictions = 10s;
constexpr auto kCalmAfter = 10s;
// Releasing the program's pages gains 5 MiB, and loses a debugger's breakpoints.
constexpr size_t kSmallBudget = size_t{128} << 20;

}  // namespace

MemoryGuard::MemoryGuard(size_t budget, uint32_t cpus) : cpus_(cpus) {
  // Left to adapt, malloc would serve blocks of up to 32 MiB from its heaps, and keep twice that once freed.
  ::mallopt(M_MMAP_THRESHOLD, 512 << 10);
  ::mallopt(M_TRIM_THRESHOLD, 2 << 20);
  set_budget(budget);
  first_map_bytes_ = plan_.maps.bytes(cpus);
  room_->set_kernel_bytes(first_map_bytes_);
}

void MemoryGuard::set_budget(size_t budget) {
  asked_budget_ = budget;
  budget_ = std::max(budget, smallest_memory_budget(cpus_));
  plan_ = plan_memory(budget_, cpus_);
  // A worker's cache stops short of the high mark, so that it is never the cause of pressure.
  room_->set_limits({.in_calls = budget_ - plan_.margin,
                     .at_rest = high_mark() - plan_.margin / 2,
                     .cache = plan_.worker_cache,
                     .file_pages = plan_.file_pages});
}

bool MemoryGuard::check(size_t kernel_bytes, Time now) {
  room_->set_kernel_bytes(kernel_bytes);
  const auto is_high = [this] { return room_->use().at_rest > high_mark(); };
  const bool has_just_started = !std::exchange(has_checked_, true);
  const bool was_high = is_high();
  if (was_high || (has_just_started && budget_ < kSmallBudget)) {
    ::malloc_trim(0);
    release_program_pages();
  }
  if (!was_high || !is_high()) {
    if (pressed_at_ && now - *pressed_at_ >= kCalmAfter) pressed_at_.reset();
    return false;
  }
  pressed_at_ = now;
  if (now < next_eviction_) return false;
  next_eviction_ = now + kBetweenEvictions;
  ++evictions_;
  return true;
}

std::string MemoryGuard::state(size_t reduced_files, size_t files_without_table) const {
  const size_t used = room_->use().now;
  const bool is_reduced = reduced_files + files_without_table > 0;
  std::string_view verdict = is_reduced ? "reduced detail" : "on";
  if (pressed_at_) verdict = "under pressure";
  if (used > asked_budget_) verdict = "over budget";

  std::string text = fmt::format("{}; {} of {}", verdict, format_size(used), format_size(asked_budget_));
  if (reduced_files > 0) text += "; " + counted(reduced_files, "file") + " without lines";
  if (files_without_table > 0) text += "; " + counted(files_without_table, "file") + " without unwind tables";
  if (evictions_ > 0) text += "; caches evicted " + counted(evictions_, "time");
  if (asked_budget_ < budget_) {
    text += fmt::format("; {} CPUs need a budget.memory of at least {}", cpus_, format_size(budget_));
  } else if (plan_.maps.bytes(cpus_) != first_map_bytes_) {
    text += "; restart wickd to size its BPF maps for this budget";
  } else if (pressed_at_ || is_reduced) {
    text += "; raise budget.memory for full detail";
  }
  return text;
}

}  // namespace wick
