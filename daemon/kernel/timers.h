// A cpu-clock event on each sampled CPU that runs the sampling program.
//
// A timer for each CPU, and not for each task, also catches processes that live for less than one period.
//
// A load with exactly the timer's period would be sampled at the same point every time. So the timers run a
// little fast or slow, by two or three whole periods in about a second, and are then set anew. Their phase
// thereby sweeps evenly over such a load, and the number of samples stays within three of the rate's.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "base/cpu_set.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/result.h"

namespace wick {

class Programs;

// One that runs no program yet. The error's code is ENODEV if the CPU is offline.
Result<Fd> open_cpu_clock(size_t cpu, std::chrono::nanoseconds period, bool is_enabled);

class Timers {
 public:
  // They stand still until they have a frequency.
  static Result<std::unique_ptr<Timers>> open(EventLoop& loop, const Programs& programs, const CpuSet& cpus);

  // 0 stops them.
  void set_frequency(uint32_t frequency);

  // Keeps timers on just these CPUs, and returns those that it has given a new one. Call it about once a
  // second: a CPU that goes offline loses its events for good, even if it is back a moment later.
  CpuSet place_on(const CpuSet& cpus);

  // Why one of those CPUs has no timer running.
  [[nodiscard]] const std::optional<Error>& fault() const { return fault_; }

 private:
  struct CpuTimer {
    Fd event;  // Closed while the CPU is not sampled.
    uint64_t tick_last_seen = 0;
  };

  Timers(EventLoop& loop, const Programs& programs);
  Result<> open_on(size_t cpu);
  void start(size_t cpu);
  void set_period(size_t cpu, uint64_t period);
  void control(size_t cpu, unsigned long request, void* argument = nullptr);
  bool has_died(size_t cpu);
  void dither();

  const Programs& programs_;
  std::vector<CpuTimer> timers_;  // By CPU.
  std::optional<Error> fault_;
  uint32_t frequency_ = 0;
  int periods_ahead_ = 0;
  std::minstd_rand random_{std::random_device()()};
  Timer next_dither_;
};

}  // namespace wick
