#include "base/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

namespace wick {

Result<std::unique_ptr<EventLoop>> EventLoop::create(std::function<Clock::time_point()> clock) {
  Fd epoll(::epoll_create1(EPOLL_CLOEXEC));
  Fd wakeup(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!epoll || !wakeup) return fail_errno("cannot create an event loop");
  std::unique_ptr<EventLoop> loop(new EventLoop(std::move(epoll), std::move(wakeup)));
  loop->clock_ = std::move(clock);
  WICK_CHECK(loop->watch(loop->wakeup_.get(), EPOLLIN, [](uint32_t) {}));
  return loop;
}

Result<> EventLoop::watch(int fd, uint32_t events, std::function<void(uint32_t)> ready) {
  const auto known = watches_.find(fd);
  const bool is_new = known == watches_.end();
  const uint32_t serial = is_new ? static_cast<uint32_t>(++serial_) : known->second.serial;
  epoll_event event{.events = events, .data = {.u64 = uint64_t{serial} << 32 | static_cast<uint32_t>(fd)}};
  if (::epoll_ctl(epoll_.get(), is_new ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, fd, &event) != 0) {
    return fail_errno("cannot watch a descriptor");
  }
  watches_[fd] = {serial, std::make_shared<std::function<void(uint32_t)>>(std::move(ready))};
  return {};
}

void EventLoop::unwatch(int fd) {
  if (watches_.erase(fd) != 0) ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

EventLoop::TimerId EventLoop::after(Clock::duration delay, Task task) {
  const TimerId timer{clock_() + delay, ++serial_};
  timers_.emplace(timer, std::move(task));
  return timer;
}

void EventLoop::cancel(TimerId timer) { timers_.erase(timer); }

void EventLoop::post(Task task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  ::eventfd_write(wakeup_.get(), 1);
}

void EventLoop::post_quietly(Task task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
}

void EventLoop::drop_posted() {
  const std::lock_guard lock(mutex_);
  std::ranges::fill(posted_, Task([] {}));  // Running these clears their wake-up.
}

void EventLoop::run() {
  running_ = true;
  std::array<epoll_event, 32> events{};
  while (running_) {
    const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), milliseconds_to_next_timer());
    run_posted();
    for (int i = 0; i < count; ++i) {
      const uint64_t token = events[i].data.u64;
      const auto watch = watches_.find(static_cast<int>(token & UINT32_MAX));
      if (watch == watches_.end() || watch->second.serial != token >> 32) continue;
      const auto ready = watch->second.ready;  // Outlives a callback that unwatches itself.
      (*ready)(events[i].events);
    }
    run_due_timers();
  }
}

void EventLoop::run_posted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    if (posted_.empty()) return;
    eventfd_t ignored = 0;
    ::eventfd_read(wakeup_.get(), &ignored);
    tasks.swap(posted_);
  }
  for (const Task& task : tasks) task();
}

void EventLoop::run_due_timers() {
  const Clock::time_point now = clock_();
  while (!timers_.empty() && timers_.begin()->first.first <= now) {
    timers_.extract(timers_.begin()).mapped()();
  }
}

int EventLoop::milliseconds_to_next_timer() const {
  if (timers_.empty()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first.first - clock_());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX));
}

void Timer::set(EventLoop::Clock::duration delay, EventLoop::Task task) {
  cancel();
  id_ = loop_.after(delay, [this, task = std::move(task)] {
    id_ = {};
    task();
  });
}

}  // namespace wick
