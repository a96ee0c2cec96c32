// The perf maps and jitdumps that the worker process has read, so far as it has.
#pragma once

#include <chrono>
#include <cstdint>
#include <list>

#include "runtimes/perf_map/worker/jit_file.h"
#include "symbolizer/worker/runtime_parsers.h"

namespace wick {

class JitCache final : public MapReader {
 public:
  Result<std::vector<Symbolized>> symbolize(uint64_t id, int fd, std::span<const uint64_t> addresses,
                                            size_t cache_limit) override;
  void forget(uint64_t id) override;

 private:
  // Drops idle ones first, until the rest fit. The last one used stays.
  void trim(size_t limit);

  struct Entry {
    uint64_t id = 0;
    JitFile file;
    std::chrono::steady_clock::time_point used;
  };

  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace wick
