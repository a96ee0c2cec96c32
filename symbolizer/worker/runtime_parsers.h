// What the worker process parses for the runtimes. They use this folder, so main() passes these in.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/result.h"
#include "bpf/runtimes/shared.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

class ElfFile;

// Reads the files in which processes list their generated code, and keeps what it has read by the file's id.
class MapReader {
 public:
  virtual ~MapReader() = default;

  // Fails with EAGAIN if the file is too long for one call.
  virtual Result<std::vector<Symbolized>> symbolize(uint64_t id, int fd, std::span<const uint64_t> addresses,
                                                    size_t cache_limit) = 0;
  virtual void forget(uint64_t id) = 0;
};

struct RuntimeParsers {
  std::optional<wick_runtime_facts> (*detect)(const ElfFile& file);
  std::unique_ptr<MapReader> (*make_map_reader)();
};

}  // namespace wick
