// Runtimes and libraries that take memory in bulk and hand it out where no probe sees it. Whoever happens to
// need a new arena does not own it, so such memory gets no stack.
#pragma once

#include <map>
#include <set>
#include <span>

#include "daemon/stacks/drain.h"
#include "daemon/stacks/mapped_file.h"
#include "profile/untraced_heaps.h"

namespace wick {

// The first that a file has the mark of is the file's.
std::span<const OwnAllocator> own_allocators();

// What a file has to do with the heap.
struct HeapRole {
  const OwnAllocator* own = nullptr;
  bool allocates_for_callers = false;  // As libc and libstdc++ do.
};

// Runs on the loop's thread.
class UntracedMemory {
 public:
  void note_file(pid_t pid, const wick_file_key& file, HeapRole role);

  // Sets `untraced` in a count of the heap, if it is such memory.
  void judge(Count& count);

  // Adds a loss for each such allocator of a process that has ended, or at the end of the trace.
  void report(pid_t pid, Losses& lost);
  void report_all(Losses& lost);

  [[nodiscard]] const std::set<const UntracedHeap*>& seen() const { return seen_; }

 private:
  [[nodiscard]] const OwnAllocator* caller_in(const Stack& stack) const;
  void note_use(pid_t pid, const OwnAllocator& own);

  std::map<wick_file_key, HeapRole, FileKeyOrder> files_;
  std::map<pid_t, std::set<const UntracedHeap*>> unreported_;
  std::set<const UntracedHeap*> seen_;
};

}  // namespace wick
