// Nothing else is defined here, so that a fuzzer can put made-up memory in its place.
#include "runtimes/process_memory.h"

#include <sys/uio.h>

#include <cstring>

namespace {

using wick::MemoryBlocks;

bool read_now(pid_t thread, void* to, size_t size, uint64_t from) {
  const iovec local{to, size};
  const iovec remote{reinterpret_cast<void*>(from), size};
  return ::process_vm_readv(thread, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

bool read_by_blocks(const wick_process_memory& memory, uint8_t* to, size_t size, uint64_t from) {
  while (size > 0) {
    const size_t offset = from % MemoryBlocks::kBytes;
    const size_t slot = from / MemoryBlocks::kBytes % MemoryBlocks::kCount;
    uint8_t* const block = (*memory.blocks->contents)[slot].data();
    uint64_t& start = memory.blocks->starts[slot];
    if (from == offset) return false;
    if (start != from - offset)
      start = read_now(memory.thread, block, MemoryBlocks::kBytes, from - offset) ? from - offset : 0;
    if (start == 0) return false;
    const size_t part = std::min(size, MemoryBlocks::kBytes - offset);
    std::memcpy(to, block + offset, part);
    to += part;
    from += part;
    size -= part;
  }
  return true;
}

}  // namespace

int wick_read_memory(const wick_process_memory* memory, void* to, __u32 size, __u64 from) {
  const bool is_read = memory->blocks != nullptr
                           ? read_by_blocks(*memory, static_cast<uint8_t*>(to), size, from)
                           : read_now(memory->thread, to, size, from);
  if (!is_read) std::memset(to, 0, size);
  return is_read ? 1 : 0;
}
