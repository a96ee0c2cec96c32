// Keeps a thread, or the process that it is about to start, from running until its probes are attached.
//
// It uses ptrace, for that moment alone. Unlike SIGSTOP, that is hidden from the program and its parent, and
// it ends by itself when the calling thread does. Signals that arrive meanwhile are passed on.
#pragma once

#include <sys/types.h>

#include <functional>

namespace wick {

struct PtraceHold {
  pid_t pid = 0;
  pid_t tid = 0;             // Held by the kernel side, outside any system call.
  bool is_spawning = false;  // Otherwise it is the thread's own process that needs probes.
  std::function<void()> release;
  std::function<void(pid_t)> attach_probes;  // Returns when that process has its probes.
};

// Call it on a thread that ends afterwards. False, with nothing done, if the thread cannot be traced.
bool hold_until_probed(const PtraceHold& hold);

}  // namespace wick
