#include "symbolizer/worker/jit_cache.h"

#include <algorithm>

namespace wick {
namespace {

constexpr std::chrono::seconds kIdle(5);

}  // namespace

JitFile& JitCache::use(uint64_t id) {
  auto entry = std::ranges::find(entries_, id, &Entry::id);
  if (entry == entries_.end()) entry = entries_.insert(entry, Entry{.id = id});
  entries_.splice(entries_.begin(), entries_, entry);
  entry->used = std::chrono::steady_clock::now();
  return entry->file;
}

void JitCache::forget(uint64_t id) {
  entries_.remove_if([id](const Entry& entry) { return entry.id == id; });
}

// Each drain visits the processes in the same order, so among busy ones the oldest is the next to be needed.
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
