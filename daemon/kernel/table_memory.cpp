#include "daemon/kernel/table_memory.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <algorithm>

#include "bpf/shared.h"

namespace wick {

Result<std::unique_ptr<TableMemory>> TableMemory::reserve(const bpf_map* chunks) {
  const size_t bytes = size_t{bpf_map__max_entries(chunks)} * WICK_POOL_CHUNK_BYTES;
  void* memory = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot reserve addresses for the unwind tables");
  return std::unique_ptr<TableMemory>(
      new TableMemory(bpf_map__fd(chunks), {static_cast<uint32_t*>(memory), bytes / sizeof(uint32_t)}));
}

TableMemory::~TableMemory() { ::munmap(words_.data(), words_.size_bytes()); }

Result<> TableMemory::grow_to(size_t words) {
  const bpf_map_create_opts options{.sz = sizeof(options), .map_flags = BPF_F_MMAPABLE};
  while (bytes_taken_ < std::min(words, words_.size()) * sizeof(uint32_t)) {
    Fd chunk(bpf_map_create(BPF_MAP_TYPE_ARRAY, "table_chunk", sizeof(uint32_t), sizeof(wick_pool_line),
                            WICK_POOL_CHUNK_BYTES / sizeof(wick_pool_line), &options));
    const auto number = static_cast<uint32_t>(chunks_.size());
    const int fd = chunk.get();
    if (!chunk ||
        ::mmap(&words_[bytes_taken_ / sizeof(uint32_t)], WICK_POOL_CHUNK_BYTES, PROT_READ | PROT_WRITE,
               MAP_SHARED | MAP_FIXED, fd, 0) == MAP_FAILED ||
        bpf_map_update_elem(map_, &number, &fd, BPF_ANY) != 0) {
      return fail_errno("the kernel gives no more memory for unwind tables",
                        "free some memory, or raise the limit of wickd's cgroup");
    }
    chunks_.push_back(std::move(chunk));
    bytes_taken_ += WICK_POOL_CHUNK_BYTES;
  }
  return {};
}

}  // namespace wick
