// Running a system call that may never return.
//
// A thread that waits for a stalled FUSE server cannot even be killed. It would keep its process from ending,
// and with it every lock and BPF program that the process holds. So such a call runs in a process of its own.
#pragma once

#include <chrono>
#include <functional>

namespace wick {

// Runs `call` in a process that shares this one's memory but has no descriptors, and waits for it. `call`
// must not allocate or lock. Returns false if no process could be started.
bool run_abandonable(const std::function<void()>& call);

// The CPU time of all such calls that have returned.
std::chrono::nanoseconds abandonable_cpu_time();

}  // namespace wick
