#include "symbolizer/worker/progress.h"

#include <utility>

#include "base/units.h"

namespace wick {
namespace {

// However starved the worker is, a call ends after so many timeouts.
constexpr int kMaxTimeouts = 6;

Failure stuck(const std::string& what, std::chrono::nanoseconds time, int code = ETIMEDOUT) {
  return fail("the worker " + what + " " + format_duration(time), {}, code);
}

}  // namespace

Result<> Progress::check(const WorkerActivity& activity) {
  if (!first_) first_ = at_last_fault_ = activity;
  if (activity.page_faults != at_last_fault_.page_faults) at_last_fault_ = activity;
  if (std::exchange(last_cpu_, activity.cpu) != activity.cpu) stopped_ = blocked_ = {};
  elapsed_ += kInterval;
  if (activity.state == 'D') {
    blocked_ += kInterval;
  } else if (activity.state != 'R') {
    stopped_ += kInterval;
  }

  if (stopped_ >= patience_) return stuck("did not run for", patience_, EINTR);
  if (activity.cpu - at_last_fault_.cpu >= patience_) return stuck("spun without progress for", patience_);
  if (activity.cpu - first_->cpu >= timeout_) return stuck("worked without an answer for", timeout_);
  if (blocked_ >= timeout_) return stuck("waited for a disk for", timeout_);
  if (elapsed_ >= kMaxTimeouts * timeout_) return stuck("did not answer in", elapsed_);
  return {};
}

}  // namespace wick
