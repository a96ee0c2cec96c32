// The perf maps and jitdumps that the worker process has read, so far as it has.
#pragma once

#include <cstdint>
#include <list>
#include <utility>

#include "symbolizer/jit/jit_file.h"

namespace wick {

class JitCache {
 public:
  // An empty one if the id is new. Counts as a use.
  JitFile& use(uint64_t id);
  void forget(uint64_t id);

  // Drops those used least recently until the rest fit. The last one used stays.
  void trim(size_t limit);

 private:
  using Entry = std::pair<uint64_t, JitFile>;

  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace wick
