// Notices the CPUs that are left alone and on which a target runs, however it got there. Runs on the loop's
// thread.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "base/cpu_set.h"
#include "base/event_loop.h"
#include "daemon/kernel/programs.h"

namespace wick {

class TargetCpus {
 public:
  // `grown` is called within a few milliseconds of a target's first arrival on such a CPU.
  static Result<std::unique_ptr<TargetCpus>> watch(EventLoop& loop, const Programs& programs,
                                                   std::function<void()> grown);
  TargetCpus(const TargetCpus&) = delete;
  TargetCpus& operator=(const TargetCpus&) = delete;
  ~TargetCpus() { loop_.cancel(next_look_); }

  // So far, beginning with those where targets were running.
  [[nodiscard]] const CpuSet& cpus() const { return cpus_; }

 private:
  TargetCpus(EventLoop& loop, const Programs& programs, std::array<Link, 2> hooks,
             std::function<void()> grown)
      : loop_(loop), programs_(programs), hooks_(std::move(hooks)), grown_(std::move(grown)) {}
  bool look();

  EventLoop& loop_;
  const Programs& programs_;
  std::array<Link, 2> hooks_;
  std::function<void()> grown_;
  CpuSet cpus_;
  EventLoop::TimerId next_look_;
};

}  // namespace wick
