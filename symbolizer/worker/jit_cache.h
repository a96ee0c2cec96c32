// The perf maps and jitdumps that the worker process has read, so far as it has.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>

#include "symbolizer/jit/jit_file.h"

namespace wick {

class JitCache {
 public:
  // An empty one if the id is new. Counts as a use.
  JitFile& use(uint64_t id);
  void forget(uint64_t id);

  // Drops idle ones first, until the rest fit. The last one used stays.
  void trim(size_t limit);

 private:
  struct Entry {
    uint64_t id = 0;
    JitFile file;
    std::chrono::steady_clock::time_point used;
  };

  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace wick
