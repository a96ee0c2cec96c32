// What the importers accept, so that a small file cannot claim unbounded memory or time. A profile may also
// take no more memory than a gzipped pprof file of its size. docs/reference/importing.md lists them.
#pragma once

#include <cstddef>

#include "profile/pprof/pprof.h"

namespace wick::import_limits {

inline constexpr size_t kTextBytes = pprof_limits::kBytes;  // After gunzip.
inline constexpr size_t kPerfTextBytes = size_t{64} << 30;  // What perf prints for a perf.data.
inline constexpr size_t kJsonBytes = size_t{128} << 20;     // It is held whole.
inline constexpr size_t kLineBytes = size_t{4} << 20;
inline constexpr size_t kMemory = size_t{2} << 30;
inline constexpr size_t kFramesPerStack = pprof_limits::kLocationsPerStack;
inline constexpr size_t kLabelsPerSample = 256;
inline constexpr size_t kPerfEvents = 100;  // Each takes two columns.
inline constexpr size_t kJsonNesting = 4096;
inline constexpr size_t kV8Nodes = 2'000'000;
inline constexpr size_t kV8Samples = 8'000'000;
inline constexpr size_t kV8Frames = 32'000'000;  // In the stacks of all nodes that have samples.

}  // namespace wick::import_limits
