#include "daemon/trace/own_allocators.h"

#include <algorithm>

#include "bpf/trace/shared.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using Kind = OwnAllocator::Kind;

// A smaller mapping has one owner, as a chunk of an interpreter's frames does.
constexpr uint64_t kSmallestArena = 64 << 10;

constexpr auto kOwnAllocators = std::to_array<OwnAllocator>({
    {"zend_mm_gc", &kPhpHeap, Kind::kArenas},
    {"JVM_GC", &kJavaHeap, Kind::kCollected},
    {"_ZN2v87Isolate10GetCurrentEv", &kV8Heap, Kind::kCollected},
    {".go.buildinfo", &kGoHeap, Kind::kHidden},
    {"coreclr_initialize", &kOtherRuntimeHeap, Kind::kCollected},
    {"ruby_xmalloc", &kOtherRuntimeHeap, Kind::kArenas},
    {"luaJIT_setmode", &kOtherRuntimeHeap, Kind::kArenas},
    {"\"<jemalloc>: ", &kStrippedHeap, Kind::kArenas},
    {"\"mimalloc: ", &kStrippedHeap, Kind::kArenas},
});

}  // namespace

std::span<const OwnAllocator> own_allocators() {
  static const std::vector<OwnAllocator> all = [] {
    std::vector<OwnAllocator> list;
    for (const Runtime& runtime : runtimes()) {
      if (runtime.allocator != nullptr) list.push_back(*runtime.allocator);
    }
    list.insert(list.end(), kOwnAllocators.begin(), kOwnAllocators.end());
    return list;
  }();
  return all;
}

void UntracedMemory::note_file(pid_t pid, const wick_file_key& file, HeapRole role) {
  if (role.own != nullptr || role.allocates_for_callers) files_[without_time_of_change(file)] = role;
  if (role.own != nullptr && role.own->kind != Kind::kArenas) note_use(pid, *role.own);
}

void UntracedMemory::note_use(pid_t pid, const OwnAllocator& own) {
  unreported_[pid].insert(own.heap);
  seen_.insert(own.heap);
}

const OwnAllocator* UntracedMemory::caller_in(const Stack& stack) const {
  for (const uint64_t frame : stack.frames) {
    const auto file = std::ranges::find(stack.files, file_id_of(frame), &MappedFile::id);
    const auto known =
        file == stack.files.end() ? files_.end() : files_.find(without_time_of_change((*file)->key()));
    if (known == files_.end()) break;
    if (known->second.own != nullptr) return known->second.own;
  }
  return nullptr;
}

void UntracedMemory::judge(Count& count) {
  const bool is_live = count.key.kind == WICK_KIND_LIVE_HEAP;
  if (!count.user || (count.key.kind != WICK_KIND_HEAP && !is_live)) return;
  const bool is_mapping = count.key.other.text[0] == WICK_MAPS;
  const OwnAllocator* const own = is_mapping || is_live ? caller_in(*count.user) : nullptr;
  if (own == nullptr || (!is_mapping && own->kind != Kind::kCollected)) return;
  if (own->kind == Kind::kArenas) {
    if (count.value.amount < kSmallestArena * count.value.counters[WICK_HOW_MANY]) return;
    note_use(static_cast<pid_t>(count.key.pid), *own);
  }
  count.untraced = own->heap->frame;
}

void UntracedMemory::report(pid_t pid, Losses& lost) {
  if (const auto process = unreported_.extract(pid)) {
    for (const UntracedHeap* heap : process.mapped()) ++lost[std::string(heap->cause)];
  }
}

void UntracedMemory::report_all(Losses& lost) {
  while (!unreported_.empty()) report(unreported_.begin()->first, lost);
}

}  // namespace wick
