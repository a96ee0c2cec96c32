#include "runtimes/perf_map/worker/jit_cache.h"

#include <algorithm>

namespace wick {
namespace {

constexpr std::chrono::seconds kIdle(5);

}  // namespace

Result<std::vector<Symbolized>> JitCache::symbolize(uint64_t id, int fd, std::span<const uint64_t> addresses,
                                                    size_t cache_limit) {
  auto entry = std::ranges::find(entries_, id, &Entry::id);
  if (entry == entries_.end()) entry = entries_.insert(entry, Entry{.id = id});
  entries_.splice(entries_.begin(), entries_, entry);
  entry->used = std::chrono::steady_clock::now();
  Result<std::vector<Symbolized>> symbols = entry->file.symbolize(fd, addresses);
  trim(cache_limit);
  return symbols;
}

void JitCache::forget(uint64_t id) {
  entries_.remove_if([id](const Entry& entry) { return entry.id == id; });
}

// Each drain names the processes in the same order, so among busy ones the oldest is the next to be needed.
void JitCache::trim(size_t limit) {
  size_t bytes = 0;
  for (const Entry& entry : entries_) bytes += entry.file.bytes();
  while (bytes > limit && entries_.size() > 1) {
    auto dropped = std::prev(entries_.end());
    if (entries_.front().used - dropped->used < kIdle) {
      dropped = std::find_if(std::next(entries_.begin()), dropped,
                             [](const Entry& entry) { return !entry.file.is_catching_up(); });
    }
    bytes -= dropped->file.bytes();
    entries_.erase(dropped);
  }
}

}  // namespace wick
