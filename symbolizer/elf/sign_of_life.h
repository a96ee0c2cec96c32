// For bounded work that goes on for long in memory that it has touched already. The daemon takes a worker
// without page faults for one that is stuck, as symbolizer/worker/progress.h explains.
#pragma once

#include <sys/mman.h>

#include <array>
#include <cstddef>

namespace wick {

// Causes a page fault.
inline void give_sign_of_life() {
  constexpr size_t kLargestPage = 64 << 10;
  alignas(kLargestPage) static std::array<char, kLargestPage> page;
  ::madvise(page.data(), page.size(), MADV_DONTNEED);
  *static_cast<volatile char*>(page.data()) = 1;
}

}  // namespace wick
