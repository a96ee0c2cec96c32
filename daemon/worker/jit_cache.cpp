#include "daemon/worker/jit_cache.h"

#include <algorithm>

namespace wick {

JitFile& JitCache::use(uint64_t id) {
  const auto entry = std::ranges::find(entries_, id, &Entry::first);
  if (entry == entries_.end()) return entries_.emplace_front(id, JitFile()).second;
  entries_.splice(entries_.begin(), entries_, entry);
  return entry->second;
}

void JitCache::forget(uint64_t id) {
  entries_.remove_if([id](const Entry& entry) { return entry.first == id; });
}

void JitCache::trim(size_t limit) {
  size_t bytes = 0;
  for (const auto& [id, file] : entries_) bytes += file.bytes();
  for (; bytes > limit && entries_.size() > 1; entries_.pop_back()) bytes -= entries_.back().second.bytes();
}

}  // namespace wick
