#include "runtimes/perf_map/jit_process.h"

#include <algorithm>
#include <thread>

#include "base/background.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr JitProcess::Clock::duration kShortestPause = 800ms;  // So that each drain can have a look.
constexpr JitProcess::Clock::duration kLongestPause = 10s;
constexpr uint64_t kSnapshotBytesPerSecond = 1 << 20;

// A runtime that has just started compiles most, and may be gone by the time its samples are named. So it is
// also looked at unasked.
constexpr JitProcess::Clock::duration kFirstEarlyPause = 200ms;
constexpr JitProcess::Clock::duration kLastEarlyPause = 500ms;
constexpr auto kEarlyLooksUntilAge = 10s;

Background looks(256);

// Bounds what a JVM spends on writing maps.
JitProcess::Clock::duration time_to_earn(const JitMaps& maps) {
  return maps.is_snapshot
             ? std::chrono::milliseconds(maps.perf_map_bytes() / (kSnapshotBytesPerSecond / 1000))
             : 0ms;
}

}  // namespace

JitProcess::JitProcess(const WatchedProcess& process)
    : id_(process.id),
      may_attach_(process.may_attach),
      is_target_(process.is_target),
      pidfd_(open_process(id_.pid)),
      search_(id_) {}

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
  auto maps = std::make_shared<const JitMaps>(search_.look(pidfd_, is_target_ && *may_attach_));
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

void JitProcess::look_in_background(bool is_first) {
  if (!begin_look()) return;
  std::future<Result<>> job = looks.start([self = shared_from_this(), is_first]() -> Result<> {
    self->look();
    for (auto pause = kFirstEarlyPause; is_first && self->id_.age() < kEarlyLooksUntilAge;
         pause = std::min(pause * 3 / 2, kLastEarlyPause)) {
      const std::shared_ptr<const JitMaps> maps = self->found();
      const bool is_served = !maps->is_snapshot && (maps->perf_map || maps->jitdump);
      if (maps->vm == Vm::kOther || is_served || self->has_exited()) break;
      std::this_thread::sleep_for(std::max(pause, time_to_earn(*maps)));
      if (self->begin_look()) self->look();
    }
    return {};
  });
  if (job.wait_for(0s) == std::future_status::ready && !job.get()) {
    const std::lock_guard lock(mutex_);
    end_look();
  }
}

void JitProcess::look_again(bool lacks_names) {
  const bool is_new_target = !is_target_.exchange(true);
  const std::shared_ptr<const JitMaps> known = found();
  Clock::duration pause = std::clamp((Clock::now() - met_) / 8, kShortestPause, kLongestPause);
  pause = std::max(known->is_snapshot && lacks_names ? kShortestPause : pause, time_to_earn(*known));
  // Some runtimes write their map as they exit.
  if (is_new_target || (lacks_names && has_exited())) pause = {};
  {
    const std::lock_guard lock(mutex_);
    if (Clock::now() < last_look_ + pause) return;
  }
  look_in_background(false);
}

void JitProcess::await_look(Clock::duration patience) const {
  std::unique_lock lock(mutex_);
  looked_.wait_until(lock, last_look_ + patience, [this] { return !is_looking_; });
}

// A jitdump has lines, but its writer may hold back the latest of it.
CodeMaps JitProcess::maps() const {
  const std::shared_ptr<const JitMaps> known = found();
  CodeMaps maps{{known->perf_map, known->jitdump}, known->version(), known->process_name, known->lacks};
  std::erase(maps.files, nullptr);
  return maps;
}

}  // namespace wick
