#include "symbolizer/worker/file_cache.h"

#include <malloc.h>

#include <algorithm>

namespace wick {
namespace {

// Each holds up to four descriptors, of the 1,024 that the sandbox allows.
constexpr size_t kMaxFiles = 224;
// However low the limit: the symbol tables of a few large programs, which are too slow to read for each call.
constexpr size_t kLeastForFiles = size_t{8} << 20;
// Less is not worth faulting in again for the next request.
constexpr size_t kFreeBytesWorthReturning = size_t{1} << 20;

size_t heap_in_use() {
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace

FileSymbolizer* FileCache::find(uint64_t id, SymbolDetail detail) {
  const auto entry = std::ranges::find(entries_, id, &Entry::id);
  if (entry == entries_.end()) return nullptr;
  if (entry->detail != detail) {
    entries_.erase(entry);
    in_use_after_trim_ = heap_in_use();
    return nullptr;
  }
  entries_.splice(entries_.begin(), entries_, entry);
  entry->used_since_trim = true;
  return entry->file.get();
}

FileSymbolizer& FileCache::add(uint64_t id, SymbolDetail detail, std::unique_ptr<FileSymbolizer> file) {
  return *entries_.emplace_front(Entry{id, detail, std::move(file)}).file;
}

void FileCache::forget(uint64_t id) {
  entries_.remove_if([id](const Entry& entry) { return entry.id == id; });
}

size_t FileCache::growth() const {
  const size_t in_use = heap_in_use();
  return in_use - std::min(in_use, in_use_after_trim_);
}

void FileCache::note_other_growth() {
  const size_t in_use = heap_in_use();
  other_bytes_ += in_use;
  other_bytes_ -= std::min(other_bytes_, std::exchange(in_use_after_trim_, in_use));
}

size_t FileCache::room_for_files(size_t limit) const {
  return std::max(limit - std::min(limit, other_bytes_), kLeastForFiles);
}

bool FileCache::newcomer_outgrows(size_t limit) const {
  return !entries_.empty() && entries_.front().is_new && growth() > room_for_files(limit);
}

void FileCache::trim(size_t limit) {
  const size_t room = room_for_files(limit);
  const size_t grown = growth();
  const bool was_busy = grown > kFreeBytesWorthReturning / 16;  // It may have touched the holes.
  // A file that is over the limit by itself would otherwise push out all the others before it goes too.
  if (!entries_.empty() && entries_.front().used_since_trim) {
    entries_.front().bytes += grown;
    if (entries_.front().bytes > room) entries_.pop_front();
  }
  while (!entries_.empty() && (entries_.size() > kMaxFiles || heap_in_use() > other_bytes_ + room))
    entries_.pop_back();
  for (Entry& entry : entries_) {
    entry.is_new = false;
    if (std::exchange(entry.used_since_trim, false)) entry.file->release_pages();
  }
  const struct mallinfo2 heap = ::mallinfo2();
  in_use_after_trim_ = heap.uordblks + heap.hblkhd;
  least_free_ = std::min(least_free_, heap.fordblks);
  if (heap.fordblks <= least_free_ + kFreeBytesWorthReturning && !was_busy) return;
  ::malloc_trim(0);
  least_free_ = ::mallinfo2().fordblks;
}

}  // namespace wick
