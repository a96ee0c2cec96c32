#pragma once

#include <chrono>
#include <ctime>

namespace wick {

// 0 if there is no such clock, as for a process that has gone.
inline std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace wick
