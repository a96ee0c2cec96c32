#include "runtimes/parked/pause_signs.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <array>
#include <vector>

#include "base/for_re2.h"

namespace wick {
namespace {

struct Pattern {
  PauseSigns sign;
  std::string_view names;
};

// Several functions of one call chain are listed, since builds differ in what they inline or leave by a jump.
constexpr auto kPatterns = std::to_array<Pattern>({
    // HotSpot. JDK 21 calls the older of its two ZGCs X.
    {kCollects, R"(JVM_GC|(\w*Collected|ParallelScavenge|Serial|CMS|Shenandoah)Heap::(try_)?collect(_\w+)?)"},
    {kCollects, R"(\w+(Heap|Policy)::satisfy_failed_metadata_allocation)"},
    {kCollects, R"(GC_?[lL]ocker::(stall_until_clear|jni_(un)?lock|block|enter_slow))"},
    {kCollects, R"(VM_(G1|Gen|Parallel|Serial|Shenandoah|CMS|CGC|CollectFor|[XZ])\w*::doit)"},
    {kCollects, R"([XZ]PageAllocator::alloc_page_(stall|blocking)|[XZ]Driver\w*::collect)"},
    {kCollects, R"(Shenandoah\w*Control\w+::handle_(alloc_failure|requested_gc))"},
    {kCollects, R"(ShenandoahPacer::(pace_for_alloc|wait))"},
    {kAllocates, R"(\w+(Heap|Policy)::(mem_allocate\w*|attempt_allocation\w*|allocate_new_tlab))"},
    {kAllocates, R"(MemAllocator::\w*allocate\w*)"},
    {kCollector, R"((Concurrent(GC|Mark|MarkSweep)|GCTask|Worker)Thread::run|GangWorker::(run|loop))"},
    {kAsksToStop, R"(VMThread::(execute|wait_until_executed))"},
    {kOperates, R"(VMThread::evaluate_operation|VM_Operation::evaluate)"},
    {kStopped, R"(SafepointSynchronize::(block|begin)|(Linux|Generic)WaitBarrier::wait)"},
    // V8
    {kCollects, R"(v8::internal::Heap::(Collect\w*Garbage|Perform\w*GarbageCollection).*)"},
    {kCollects, R"(v8::internal::Heap::(Scavenge|MarkCompact|MinorMark\w+|EnsureSweepingCompleted))"},
    {kCollects, R"(v8::internal::(IncrementalMarking::(Step|Advance\w+)|\w+::ContributeToSweeping\w*))"},
    {kCollects, R"(v8::internal::CollectionBarrier::AwaitCollectionBackground)"},
});

RE2::Set compile() {
  RE2::Set set(RE2::Options(RE2::Latin1), RE2::ANCHOR_BOTH);
  for (const Pattern& pattern : kPatterns) set.Add(for_re2(pattern.names), nullptr);
  set.Compile();
  return set;
}

}  // namespace

PauseSigns pause_signs_of(std::string_view function) {
  static const RE2::Set set = compile();
  std::vector<int> matches;
  set.Match(for_re2(function), &matches);
  PauseSigns signs = 0;
  for (const int match : matches) signs |= kPatterns[match].sign;
  return signs;
}

}  // namespace wick
