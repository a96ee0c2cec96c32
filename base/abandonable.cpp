#include "base/abandonable.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

namespace wick {
namespace {

std::atomic<int64_t> cpu_microseconds;

int run_in_child(void* call) {
  ::close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
  (*static_cast<const std::function<void()>*>(call))();
  return 0;
}

}  // namespace

bool run_abandonable(const std::function<void()>& call) {
  alignas(16) std::array<char, 65536> stack;
  const pid_t child = ::clone(run_in_child, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES,
                              const_cast<std::function<void()>*>(&call));
  if (child < 0) return false;
  rusage usage{};
  TEMP_FAILURE_RETRY(::wait4(child, nullptr, __WALL, &usage));
  for (const timeval& time : {usage.ru_utime, usage.ru_stime})
    cpu_microseconds += time.tv_sec * 1'000'000 + time.tv_usec;
  return true;
}

std::chrono::nanoseconds abandonable_cpu_time() { return std::chrono::microseconds(cpu_microseconds); }

}  // namespace wick
