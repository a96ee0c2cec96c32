// Signals as events of an EventLoop.
#pragma once

#include <sys/signalfd.h>

#include <functional>
#include <initializer_list>

#include "base/event_loop.h"

namespace wick {

// Blocks the signals for good, and calls `received` for each while the result lives. Call it before any
// thread starts, so that all of them inherit the mask.
Result<Fd> watch_signals(EventLoop& loop, std::initializer_list<int> signals,
                         std::function<void(const signalfd_siginfo&)> received);

}  // namespace wick
