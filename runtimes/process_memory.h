// Another process's memory, as the daemon reads it with wick_read_memory(). That can block for as long as the
// process is wedged, and allocates nothing.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <memory>

#include "bpf/runtimes/shared.h"

namespace wick {

// What was read last. The threads of a pool are mostly in the same functions, whose tables would otherwise
// cost each of them hundreds of system calls.
struct MemoryBlocks {
  static constexpr size_t kBytes = 1024;
  static constexpr size_t kCount = 512;
  using Contents = std::array<std::array<uint8_t, kBytes>, kCount>;

  std::array<uint64_t, kCount> starts{};
  std::unique_ptr<Contents> contents = std::make_unique_for_overwrite<Contents>();
};

}  // namespace wick

struct wick_process_memory {
  pid_t thread = 0;
  wick::MemoryBlocks* blocks = nullptr;  // Without them, each read is a new one.
};
