// Takes away from the worker process everything that parsing files does not need.
#pragma once

#include <sys/types.h>

#include <cstddef>

#include "base/result.h"

namespace wick {

constexpr uid_t kNobody = 65534;  // The user and the group.

// Afterwards the process is nobody if it was root, has no capabilities, and can only compute, map and read
// the descriptors it is given or that are parked in those, and talk on `socket`. Other system calls fail with
// EPERM instead of killing it, since libdw looks for files that it can do without.
//
// `lifeline` is the read end of a pipe. When the write end closes, the kernel kills the process, whatever it
// is doing. PR_SET_PDEATHSIG would fire as soon as the thread that started it ends.
Result<> enter_sandbox(int socket, int lifeline, size_t memory_limit);

// Inside the sandbox: moves the limit on the heap, up to the one that it was entered with.
void limit_heap(size_t bytes);

}  // namespace wick
