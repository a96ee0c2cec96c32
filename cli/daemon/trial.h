// A recording of one second, of a child that computes, calls the kernel and sleeps.
#pragma once

#include <vector>

#include "daemon/diagnosis/finding.h"

namespace wick {

// What came of it: samples, whole stacks, names, waits and counters. Call it before any thread is started.
std::vector<Finding> run_trial();

}  // namespace wick
