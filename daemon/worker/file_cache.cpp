#include "daemon/worker/file_cache.h"

#include <malloc.h>

#include <algorithm>

namespace wick {
namespace {

// Each holds up to three descriptors, of the 1,024 that the sandbox allows.
constexpr size_t kMaxFiles = 256;
// Less is not worth faulting in again for the next request.
constexpr size_t kFreeBytesWorthReturning = size_t{1} << 20;

size_t heap_in_use() {
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace

FileSymbolizer* FileCache::find(uint64_t id) {
  const auto entry = std::ranges::find(entries_, id, &Entry::id);
  if (entry == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, entry);
  entry->used_since_trim = true;
  return entry->file.get();
}

FileSymbolizer& FileCache::add(uint64_t id, std::unique_ptr<FileSymbolizer> file) {
  return *entries_.emplace_front(Entry{id, std::move(file)}).file;
}

void FileCache::forget(uint64_t id) {
  entries_.remove_if([id](const Entry& entry) { return entry.id == id; });
}

void FileCache::trim() {
  // A file that is over the limit by itself would otherwise push out all the others before it goes too.
  const size_t in_use = heap_in_use();
  if (!entries_.empty() && entries_.front().used_since_trim) {
    entries_.front().bytes += in_use - std::min(in_use, in_use_after_trim_);
    if (entries_.front().bytes > limit_) entries_.pop_front();
  }
  while (!entries_.empty() && (entries_.size() > kMaxFiles || heap_in_use() > limit_)) entries_.pop_back();
  for (Entry& entry : entries_) {
    if (std::exchange(entry.used_since_trim, false)) entry.file->release_pages();
  }
  const struct mallinfo2 heap = ::mallinfo2();
  in_use_after_trim_ = heap.uordblks + heap.hblkhd;
  if (heap.fordblks > kFreeBytesWorthReturning) ::malloc_trim(0);
}

}  // namespace wick
