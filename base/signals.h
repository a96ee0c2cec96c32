// Signals as events of an EventLoop.
#pragma once

#include <sys/signalfd.h>

#include <functional>
#include <vector>

#include "base/event_loop.h"

namespace wick {

// Blocks the signals for good, and calls `received` for each while the result lives. Call it before any
// thread starts, so that all of them inherit the mask.
Result<Fd> watch_signals(EventLoop& loop, const std::vector<int>& signals,
                         std::function<void(const signalfd_siginfo&)> received);

}  // namespace wick
