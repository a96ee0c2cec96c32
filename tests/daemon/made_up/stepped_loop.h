// An event loop whose clock moves only when the test moves it. Other threads still work in real time.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/event_loop.h"

namespace wick::test {

class SteppedLoop {
 public:
  static constexpr std::chrono::milliseconds kStep{10};

  // The clock starts half a step into a future hour of the wall clock, so ticks and rotations come at known
  // times.
  SteppedLoop();

  [[nodiscard]] EventLoop& loop() const { return *loop_; }
  [[nodiscard]] EventLoop::Clock::time_point now() const { return now_; }

  // Sets the clock, and runs what is due.
  void go_to(EventLoop::Clock::time_point time);

  // Step by step. Each step calls `on_step`, and then moves the clock.
  void pass(std::chrono::nanoseconds time);
  std::function<void()> on_step = [] {};

  // Runs the loop, while its clock stands still, until other threads have made `condition` true. Throws if
  // they never do.
  void await(const std::function<bool()>& condition);

 private:
  EventLoop::Clock::time_point now_;
  std::unique_ptr<EventLoop> loop_;
};

}  // namespace wick::test
