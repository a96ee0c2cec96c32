#include "analysis/query/decode_ahead.h"

#include <algorithm>

namespace wick {
namespace {

// With more threads than this, the caller's share of the work is what takes the time.
constexpr unsigned kMostThreads = 8;
constexpr size_t kJobsPerThread = 4;
constexpr size_t kMostBytes = size_t{64} << 20;

}  // namespace

Result<> DecodeAhead::add(size_t bytes, std::function<Finish()> job) {
  static const size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  while (!jobs_.empty() && (jobs_.size() >= threads * kJobsPerThread || bytes_ + bytes > kMostBytes))
    WICK_CHECK(finish_oldest());

  Job& added = *jobs_.emplace_back(std::make_shared<Job>());
  added.bytes = bytes;
  added.task = std::packaged_task<Finish()>(std::move(job));
  added.done = added.task.get_future();
  bytes_ += bytes;
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(jobs_.back());
  }
  if (threads_.size() < threads) threads_.emplace_back("wick-decode");
  for (size_t i = 0; i < threads_.size(); ++i) threads_[i].post([this, i] { run_waiting(i); });
  return {};
}

void DecodeAhead::run_waiting(size_t thread) {
  std::unique_lock lock(mutex_);
  std::vector<Finish> spent = std::exchange(spent_[thread], {});
  if (waiting_.empty()) return;
  const std::shared_ptr<Job> job = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  spent.clear();
  job->thread = thread;
  job->task();
}

Result<> DecodeAhead::finish_all() {
  while (!jobs_.empty()) WICK_CHECK(finish_oldest());
  return {};
}

Result<> DecodeAhead::finish_oldest() {
  const std::shared_ptr<Job> job = std::move(jobs_.front());
  jobs_.pop_front();
  bytes_ -= job->bytes;
  Finish finish = job->done.get();
  Result<> result = finish();
  const std::scoped_lock lock(mutex_);
  spent_[job->thread].push_back(std::move(finish));
  return result;
}

}  // namespace wick
