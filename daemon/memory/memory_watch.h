// The memory of processes in each drain: their sizes, those of their cgroups, and their growth by stack.
// Runs on the loop's thread. Pages are checked elsewhere, since that waits for a process that is wedged.
#pragma once

#include "daemon/memory/growth_ledger.h"
#include "daemon/memory/handovers.h"
#include "daemon/stacks/announced.h"
#include "daemon/stacks/loop_gate.h"
#include "profile/times.h"

namespace wick {

class MemoryWatch {
 public:
  MemoryWatch(EventLoop& loop, Feed& feed)
      : loop_(loop), handovers_(std::bind_front(&Feed::watch_writes, &feed)) {}
  MemoryWatch(const MemoryWatch&) = delete;
  ~MemoryWatch() { gate_->close(); }

  void note_fault(const wick_fault_record& fault, std::optional<Count> count) {
    handovers_.note_fault(fault, count ? count->user : nullptr, loop_.now());
    ledger_.note_fault(fault, std::move(count), loop_.now());
  }
  void note_write(const wick_write_record& write, Count count) {
    handovers_.note_write(write, std::move(count));
  }

  // Moves the sizes from the drain's counts to its `sizes`, and adds the growth that has been settled.
  void amend(Drain& drain, const Announced<Cgroup>& cgroups, UnixSecond now);

  // Without faults, no growth could be explained.
  void set_growth(bool is_on);

 private:
  void check(std::vector<ProcessCheck> checks);

  EventLoop& loop_;
  std::shared_ptr<LoopGate> gate_ = std::make_shared<LoopGate>(loop_);
  GrowthLedger ledger_;
  Handovers handovers_;
  bool has_growth_ = false;
  std::vector<Count> growth_;
  EventLoop::Clock::time_point last_check_;
  size_t checkers_ = 0;
};

}  // namespace wick
