// When the scheduler's hooks run: always, never, or in bursts. Runs on the loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "base/event_loop.h"
#include "daemon/kernel/scheduler_hooks.h"
#include "daemon/kernel/wall_clock.h"
#include "daemon/recorder/burst.h"

namespace wick {

class HookSchedule {
 public:
  // Credits the open waits, calls `stop` at once, and then drains.
  using LastDrain = std::function<void(std::function<void()> stop)>;

  HookSchedule(EventLoop& loop, SchedulerHooks& hooks, const WallClock& clock, LastDrain last_drain)
      : loop_(loop), hooks_(hooks), clock_(clock), last_drain_(std::move(last_drain)) {}
  HookSchedule(const HookSchedule&) = delete;
  HookSchedule& operator=(const HookSchedule&) = delete;
  ~HookSchedule() { loop_.cancel(timer_); }

  // The share of the time for which they run.
  void set_duty(double duty);

  // Calls `done` once no gap is waiting for its burst, and no stop for its drain.
  void settle(std::function<void()> done);

  [[nodiscard]] bool is_running() const { return state_ != State::kOff && state_ != State::kGap; }
  [[nodiscard]] bool is_stopping() const { return state_ == State::kStopping; }

  // The one that is under way, or null.
  [[nodiscard]] const std::shared_ptr<Burst>& burst() const { return burst_; }

  // For how long they have run since the last call.
  EventLoop::Clock::duration take_time_run();

 private:
  enum class State { kOff, kOn, kGap, kBurst, kStopping };

  void advance();
  void start_hooks();
  void begin_gap();
  void begin_burst();
  void stop_hooks();

  EventLoop& loop_;
  SchedulerHooks& hooks_;
  const WallClock& clock_;
  LastDrain last_drain_;
  State state_ = State::kOff;
  double duty_ = 0;
  double gap_duty_ = 0;  // As it was when the gap began.
  EventLoop::Clock::time_point stopped_;
  EventLoop::Clock::time_point counted_until_;
  EventLoop::Clock::duration time_run_{};
  EventLoop::Clock::duration time_to_stop_{};  // They run on while the stacks of open waits are read.
  EventLoop::TimerId timer_;
  std::shared_ptr<Burst> burst_;
  std::vector<std::function<void()>> settling_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace wick
