#include "tests/daemon/made_up/stepped_loop.h"

#include <stdexcept>
#include <thread>

#include "daemon/kernel/wall_clock.h"

namespace wick::test {

using namespace std::chrono_literals;

SteppedLoop::SteppedLoop()
    : now_(EventLoop::Clock::now()), loop_(EventLoop::create([this] { return now_; }).value()) {
  now_ += 1h - WallClock::really_at(now_).time_since_epoch() % 1h + kStep / 2;
}

void SteppedLoop::go_to(EventLoop::Clock::time_point time) {
  now_ = time;
  loop_->post([this] { loop_->stop(); });
  loop_->run();
}

void SteppedLoop::pass(std::chrono::nanoseconds time) {
  for (; time > 0ns; time -= kStep) {
    on_step();
    go_to(now_ + kStep);
  }
}

void SteppedLoop::await(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  for (go_to(now_); !condition(); go_to(now_)) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("it never happened");
    std::this_thread::sleep_for(1ms);
  }
  go_to(now_);  // For what was posted just before.
}

}  // namespace wick::test
