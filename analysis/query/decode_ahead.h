// Runs jobs on the other cores while the caller works on the results of earlier ones.
//
// Results come back in the order of their jobs and on the caller's thread, so they and the warnings are the
// same on any number of cores. Only a few small jobs are under way at once.
#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>

#include "analysis/query/needs.h"
#include "base/job_thread.h"

namespace wick {

class DecodeAhead {
 public:
  // Finishes earlier jobs where it needs their room, and fails if one of them does. `bytes` is about the
  // memory that the job takes.
  Result<> add(size_t bytes, std::function<Finish()> job);
  Result<> finish_all();

 private:
  struct Job {
    size_t bytes = 0;
    std::packaged_task<Finish()> task;
    std::future<Finish> done;
    size_t thread = 0;  // That has run it.
  };

  void run_waiting(size_t thread);
  Result<> finish_oldest();

  std::deque<std::shared_ptr<Job>> jobs_;
  size_t bytes_ = 0;  // Of `jobs_`.
  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> waiting_;  // For whichever thread is free first.
  // By thread. Freeing a profile is a quarter of the caller's work, and quicker in the thread that made it.
  std::map<size_t, std::vector<Finish>> spent_;
  std::deque<JobThread> threads_;
};

}  // namespace wick
