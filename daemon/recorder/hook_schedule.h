// When the scheduler's hooks run: always, never, or in bursts. Runs on the loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "daemon/recorder/burst.h"
#include "daemon/recorder/pipeline.h"
#include "daemon/recorder/sampler.h"

namespace wick {

class HookSchedule {
 public:
  // `drain` is called for the last drain before each stop.
  HookSchedule(EventLoop& loop, Sampler& sampler, const WallClock& clock,
               std::function<void(DrainRequest)> drain)
      : loop_(loop), sampler_(sampler), clock_(clock), drain_(std::move(drain)) {}

  // The share of the time for which they run.
  void set_duty(double duty);

  // Calls `done` once no gap is waiting for its burst, and no stop for its drain.
  void settle(std::function<void()> done);

  [[nodiscard]] bool is_running() const { return state_ != State::kOff && state_ != State::kGap; }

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
  Sampler& sampler_;
  const WallClock& clock_;
  std::function<void(DrainRequest)> drain_;
  State state_ = State::kOff;
  double duty_ = 0;
  double gap_duty_ = 0;  // As it was when the gap began.
  EventLoop::Clock::time_point stopped_;
  EventLoop::Clock::time_point counted_until_;
  EventLoop::Clock::duration time_run_{};
  EventLoop::Clock::duration time_to_stop_{};  // They run on while the stacks of open waits are read.
  Timer timer_{loop_};
  std::shared_ptr<Burst> burst_;
  std::vector<std::function<void()>> settling_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace wick
