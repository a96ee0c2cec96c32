// A cpu-clock event on each CPU that runs the sampling program.
//
// A timer for each CPU, and not for each task, also catches processes that live for less than one period.
//
// A load with exactly the timer's period would be sampled at the same point every time. So the timers run a
// little fast or slow, by two or three whole periods in about a second, and are then set anew. Their phase
// thereby sweeps evenly over such a load, and the number of samples stays within three of the rate's.
#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/result.h"

namespace wick {

class Programs;

class Timers {
 public:
  // They stand still until they have a frequency.
  static Result<std::unique_ptr<Timers>> open(EventLoop& loop, const Programs& programs);
  Timers(const Timers&) = delete;
  Timers& operator=(const Timers&) = delete;
  ~Timers() { loop_.cancel(next_dither_); }

  // 0 stops them.
  void set_frequency(uint32_t frequency);

  [[nodiscard]] size_t online_cpus() const { return timers_.size(); }

 private:
  struct Timer {
    size_t cpu = 0;
    Fd event;
  };

  Timers(EventLoop& loop, const Programs& programs) : loop_(loop), programs_(programs) {}
  void dither();

  EventLoop& loop_;
  const Programs& programs_;
  std::vector<Timer> timers_;
  uint32_t frequency_ = 0;
  int periods_ahead_ = 0;
  std::minstd_rand random_{std::random_device()()};
  EventLoop::TimerId next_dither_;
};

}  // namespace wick
