// One thread's epoll loop. Only post() may be called from another thread.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

class EventLoop {
 public:
  using Clock = std::chrono::steady_clock;
  using Task = std::function<void()>;
  using TimerId = std::pair<Clock::time_point, uint64_t>;

  // Timers go by `clock`, and so does all that runs on the loop.
  static Result<std::unique_ptr<EventLoop>> create(std::function<Clock::time_point()> clock = Clock::now);
  [[nodiscard]] Clock::time_point now() const { return clock_(); }

  // Calls `ready` with the epoll events while `fd` has any of `events`. Replaces an earlier watch of `fd`.
  // A callback may watch and unwatch any descriptor, its own too. Unwatch a descriptor before closing it.
  Result<> watch(int fd, uint32_t events, std::function<void(uint32_t)> ready);
  void unwatch(int fd);

  TimerId after(Clock::duration delay, Task task);
  void cancel(TimerId timer);

  void post(Task task);
  // Without waking the loop. The task runs before anything else does, in the order of posting.
  void post_quietly(Task task);
  // For a loop that runs on after those who posted to it have gone.
  void drop_posted();

  // Runs until stop(), and can then be run again.
  void run();
  void stop() { running_ = false; }

 private:
  struct Watch {
    uint32_t serial;  // Tells this watch from an earlier one of the same descriptor number.
    std::shared_ptr<std::function<void(uint32_t)>> ready;
  };

  EventLoop(Fd epoll, Fd wakeup) : epoll_(std::move(epoll)), wakeup_(std::move(wakeup)) {}
  void run_posted();
  void run_due_timers();
  [[nodiscard]] int milliseconds_to_next_timer() const;

  std::function<Clock::time_point()> clock_;
  Fd epoll_;
  Fd wakeup_;
  bool running_ = false;
  uint64_t serial_ = 0;
  std::map<int, Watch> watches_;
  std::map<TimerId, Task> timers_;
  std::mutex mutex_;
  std::vector<Task> posted_;
};

// A task that runs later, unless it is replaced or cancelled, or its owner goes.
class Timer {
 public:
  explicit Timer(EventLoop& loop) : loop_(loop) {}
  Timer(const Timer&) = delete;
  ~Timer() { cancel(); }

  void set(EventLoop::Clock::duration delay, EventLoop::Task task);
  void cancel() { loop_.cancel(std::exchange(id_, {})); }
  [[nodiscard]] bool is_set() const { return id_.second != 0; }
  [[nodiscard]] EventLoop::Clock::time_point deadline() const { return id_.first; }

 private:
  EventLoop& loop_;
  EventLoop::TimerId id_;
};

}  // namespace wick
