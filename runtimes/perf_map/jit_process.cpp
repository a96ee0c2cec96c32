#include "runtimes/perf_map/jit_process.h"

#include <algorithm>

#include "base/background.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr JitProcess::Clock::duration kShortestPause = 800ms;  // So that each drain can have a look.
constexpr JitProcess::Clock::duration kLongestPause = 10s;

Background looks(256);

}  // namespace

JitProcess::JitProcess(const ProcessId& id) : id_(id), pidfd_(open_process(id.pid)), search_(id) {}

std::shared_ptr<const JitMaps> JitProcess::found() const {
  const std::lock_guard lock(mutex_);
  return maps_;
}

bool JitProcess::begin_look() {
  const std::lock_guard lock(mutex_);
  if (is_looking_ || has_looked_after_exit_ || is_closed_) return false;
  is_looking_ = true;
  last_look_ = Clock::now();
  return true;
}

void JitProcess::look() {
  const bool is_last = has_exited();
  auto maps = std::make_shared<const JitMaps>(search_.look(pidfd_));
  const std::lock_guard lock(mutex_);
  maps_ = std::move(maps);
  has_looked_after_exit_ = is_last;
  end_look();
}

// With the lock held.
void JitProcess::end_look() {
  is_looking_ = false;
  looked_.notify_all();
  if (!is_closed_) return;
  pidfd_.reset();
  search_ = MapSearch(id_);
  auto without_files = std::make_shared<JitMaps>(*maps_);
  without_files->perf_map = without_files->jitdump = nullptr;
  maps_ = std::move(without_files);
}

void JitProcess::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  if (!is_looking_) end_look();
}

bool JitProcess::is_closed() const {
  const std::lock_guard lock(mutex_);
  return is_closed_;
}

bool JitProcess::has_exited() const {
  const std::lock_guard lock(mutex_);
  return wick::has_exited(pidfd_);
}

void JitProcess::look_in_background() {
  if (!begin_look()) return;
  std::future<Result<>> job = looks.start([self = shared_from_this()]() -> Result<> {
    self->look();
    return {};
  });
  if (job.wait_for(0s) == std::future_status::ready && !job.get()) {
    const std::lock_guard lock(mutex_);
    end_look();
  }
}

void JitProcess::look_again(bool lacks_names) {
  Clock::duration pause = std::clamp((Clock::now() - met_) / 8, kShortestPause, kLongestPause);
  // Some runtimes write their map as they exit.
  if (lacks_names && has_exited()) pause = {};
  {
    const std::lock_guard lock(mutex_);
    if (Clock::now() < last_look_ + pause) return;
  }
  look_in_background();
}

void JitProcess::await_look(Clock::duration patience) const {
  std::unique_lock lock(mutex_);
  looked_.wait_until(lock, last_look_ + patience, [this] { return !is_looking_; });
}

// A jitdump has lines, but its writer may hold back the latest of it.
CodeMaps JitProcess::maps() const {
  const std::shared_ptr<const JitMaps> known = found();
  CodeMaps maps{{known->perf_map, known->jitdump}, known->version(), known->process_name};
  std::erase(maps.files, nullptr);
  return maps;
}

}  // namespace wick
