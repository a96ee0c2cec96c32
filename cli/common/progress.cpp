#include "cli/common/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <mutex>

#include "base/fd.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kWidth = 20;

struct Bar {
  std::mutex mutex;
  Clock::time_point next = Clock::now() + 500ms;
  bool is_shown = false;
};

Bar& bar() {
  static Bar one;
  return one;
}

}  // namespace

void show_progress(std::string_view action, size_t done, size_t all) {
  static const bool is_wanted = ::isatty(STDERR_FILENO) != 0;
  if (!is_wanted) return;
  if (done >= all) {
    clear_progress();
    return;
  }
  const std::scoped_lock lock(bar().mutex);
  if (Clock::now() < bar().next) return;
  bar().next = Clock::now() + 100ms;
  bar().is_shown = true;
  std::ignore =
      write_all(STDERR_FILENO, fmt::format("\r[{:{}}] {} {} of {} profiles; Ctrl-C stops \033[K",
                                           std::string(kWidth * done / all, '#'), kWidth, action, done, all));
}

void clear_progress() {
  const std::scoped_lock lock(bar().mutex);
  if (std::exchange(bar().is_shown, false)) std::ignore = write_all(STDERR_FILENO, "\r\033[K");
}

}  // namespace wick
