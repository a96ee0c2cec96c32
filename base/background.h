// Jobs that may never end. Each gets a thread that nobody joins, so it must own all that it uses.
#pragma once

#include <atomic>
#include <future>

#include "base/detached.h"
#include "base/result.h"

namespace wick {

// Its jobs can outlive everything else, so it must be a global.
class Background {
 public:
  constexpr explicit Background(int max_jobs) : max_jobs_(max_jobs) {}

  // `job` returns a Result. So does the future, at once, if the job cannot be started.
  template <typename Job>
  auto start(Job job) -> std::future<decltype(job())> {
    using Outcome = decltype(job());
    const auto refuse = [this](Failure why) {
      --jobs_;
      std::promise<Outcome> promise;
      promise.set_value(std::move(why));
      return promise.get_future();
    };
    if (++jobs_ > max_jobs_) return refuse(fail("too many other files are still opening"));
    std::packaged_task<Outcome()> task([this, job = std::move(job)] {
      Outcome outcome = job();
      --jobs_;
      return outcome;
    });
    std::future<Outcome> outcome = task.get_future();
    if (!run_detached(std::move(task)))
      return refuse(fail_errno("cannot start a thread to open it", {}, EAGAIN));
    return outcome;
  }

 private:
  int max_jobs_;
  std::atomic<int> jobs_ = 0;
};

}  // namespace wick
