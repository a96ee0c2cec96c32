// The stacks are shortened from those of real JVMs and of Node.js.
#include <absl/strings/str_replace.h>

#include "profile/stalls.h"
#include "runtimes/parked/parked_label.h"
#include "runtimes/parked/pause_label.h"
#include "tests/runtimes/parked/waits.h"

namespace wick::test {
namespace {

using testing::Each;
using testing::ElementsAre;

// A sketch cannot spell "::", so "/" stands for it.
constexpr const char* kStopped = "JVM_Sleep;SafepointMechanism/process;SafepointSynchronize/block";
constexpr const char* kAsksForRoom = "G1CollectedHeap/attempt_allocation_slow;VMThread/execute;Monitor/wait";
constexpr const char* kDumps = "VMThread/run;VMThread/evaluate_operation;VM_ThreadDump/doit";
constexpr const char* kV8Collects = "v8/internal/Heap/CollectGarbage";

class Pauses : public testing::Test {
 protected:
  // Each stall has a thread of its own. Times are milliseconds into the window.
  void blocked(const std::string& stack, int from, int end, const std::string& labels = "pid=7") {
    add(stack, {0, 1, 0}, from, end, fmt::format("stall=blocked wait=lock tid={} {}", ++tid_, labels));
  }
  void running(int from, int end) {
    add("main", {0, 0, 1}, from, end, fmt::format("stall=running pid=7 tid={}", ++tid_));
  }
  // Of the latest stall's thread.
  void samples(const std::string& stack, int from, int end) {
    for (int ms = from; ms < end; ms += 10) add(stack, {1, 0, 0}, ms, ms + 10, fmt::format("tid={}", tid_));
  }
  void add(const std::string& stack, const std::vector<int64_t>& values, int from, int end,
           const std::string& labels) {
    sketch_.add(stack, values, fmt::format("{} ms={}-{}", labels, 1'000'000 + from, 1'000'000 + end));
  }

  // For each stall: its pause, or else "parked" or nothing.
  std::vector<std::string> verdicts() {
    Profile profile = sketch_.profile();
    for (std::string& text : profile.strings) absl::StrReplaceAll({{"/", "::"}}, &text);
    label_pauses(profile);
    label_parked(profile, WaitHistory().judge(profile));
    std::vector<std::string> all;
    for (const Sample& row : profile.samples) {
      if (const std::optional<StallLabels> stall = stall_labels(profile, row.labels))
        all.push_back(std::string(name_of(stall->pause)) +
                      (parked_label(profile, row.labels).value_or(false) ? "parked" : ""));
    }
    return all;
  }

  Sketch sketch_{{"samples", "blocked", "overrun"}};
  int tid_ = 7;
};

TEST_F(Pauses, AThreadThatWaitsForTheCollectorSaysSoByItself) {
  int ms = 0;
  for (const std::string function :
       {"JVM_GC", "GenCollectedHeap/collect", "ZPageAllocator/alloc_page_stall", "ZDriverMajor/collect",
        "XPageAllocator/alloc_page_stall", "ShenandoahController/handle_alloc_failure",
        "ShenandoahControlThread/handle_alloc_failure", "ShenandoahPacer/pace_for_alloc",
        "GC_locker/stall_until_clear", "GCLocker/jni_lock", "VM_G1CollectFull/doit",
        "CollectorPolicy/satisfy_failed_metadata_allocation",
        "CollectedHeap/satisfy_failed_metadata_allocation", "VM_ParallelGCSystemGC/doit", kV8Collects,
        "v8/internal/Heap/Scavenge", "v8/internal/IncrementalMarking/Step",
        "v8/internal/PagedSpaceAllocatorPolicy/ContributeToSweeping",
        "v8/internal/CollectionBarrier/AwaitCollectionBackground"}) {
    blocked("main;" + function + ";libc.so.6!sem_wait", ms, ms + 100);
    ms += 100;
  }
  EXPECT_THAT(verdicts(), Each("gc"));
}

TEST_F(Pauses, ASafepointIsACollectionWhileItsOwnProcessCollects) {
  blocked(kStopped, 105, 199);
  blocked(kStopped, 105, 199, "pid=70");
  blocked(kStopped, 190, 300);
  blocked(kAsksForRoom, 100, 200);
  EXPECT_THAT(verdicts(), ElementsAre("gc", "safepoint", "safepoint", "gc"));
}

TEST_F(Pauses, TheVmThreadShowsACollectionToo) {
  const std::string collects = "VMThread/run;VMThread/evaluate_operation;VM_G1CollectFull/doit;sem_wait";
  blocked(kStopped, 0, 200);
  blocked(collects, 0, 60);
  blocked(collects, 100, 160);
  EXPECT_THAT(verdicts(), Each("gc"));
}

TEST_F(Pauses, TimeThatTwoThreadsShowCountsOnce) {
  blocked(kStopped, 0, 200);
  blocked(kAsksForRoom, 0, 60);
  blocked(kAsksForRoom, 0, 70);
  EXPECT_THAT(verdicts(), ElementsAre("safepoint", "gc", "gc"));
}

TEST_F(Pauses, AConcurrentCollectionStopsNoOtherThread) {
  blocked("JVM_GC;ZDriver/collect;sem_wait", 0, 500);
  blocked(kStopped, 100, 200);
  EXPECT_THAT(verdicts(), ElementsAre("gc", "safepoint"));
}

TEST_F(Pauses, ACollectionThatWaitsBehindAThreadDumpIsNotBlamedForIt) {
  blocked("ConcurrentGCThread/run;VMThread/execute", 10, 210);
  blocked(kStopped, 0, 200);
  EXPECT_THAT(verdicts(), Each("gc"));
  running(0, 200);
  samples(kDumps, 0, 200);
  EXPECT_THAT(verdicts(), Each("safepoint"));
}

TEST_F(Pauses, OtherWaitsDuringACollectionAreNoPauses) {
  blocked(kAsksForRoom, 0, 200);
  blocked("VMThread/run;VMThread/wait_for_operation;Monitor/wait", 0, 200);
  blocked("WorkerThread/run;sem_wait", 0, 200);
  blocked("ConcurrentGCThread/run;ShenandoahConcurrentGC/collect;sem_wait", 0, 200);
  blocked("main;ObjectMonitor/enter", 0, 200);
  add(kStopped, {0, 0, 0}, 0, 200, "stall=runqueue pid=7 tid=99");
  EXPECT_THAT(verdicts(), ElementsAre("gc", "parked", "parked", "parked", "", ""));
}

TEST_F(Pauses, TheHeapsLockAndTheCollectorsWorkCountOnlyWhileAllThreadsAreStopped) {
  blocked(kAsksForRoom, 0, 200);
  for (const int from : {0, 1000}) {
    blocked("G1CollectedHeap/attempt_allocation_slow;Mutex/lock", from, from + 200);
    running(from, from + 200);
    samples("WorkerThread/run;mark", from, from + 200);
  }
  EXPECT_THAT(verdicts(), ElementsAre("gc", "gc", "gc", "", ""));
}

TEST_F(Pauses, ARunningStallIsACollectionIfMostOfItsOwnSamplesAre) {
  running(0, 100);
  samples("main;compute", 0, 40);
  samples(std::string("main;parse;") + kV8Collects, 40, 70);
  samples(std::string("main;render;") + kV8Collects, 70, 100);
  samples("main;compute", 100, 300);
  running(100, 200);
  samples(kV8Collects, 0, 140);
  samples("main;compute", 140, 200);
  running(0, 100);
  EXPECT_THAT(verdicts(), ElementsAre("gc", "", ""));
}

TEST_F(Pauses, ACollectionInABatchJobIsNotParked) {
  add("main;read", {0, 1, 0}, 0, 10, "pid=7 tid=8 wait=disk");
  running(100, 200);
  samples(kV8Collects, 100, 200);
  add("main", {0, 0, 1}, 300, 400, "stall=running pid=7 tid=8");
  EXPECT_THAT(verdicts(), ElementsAre("gc", "parked"));
}

TEST_F(Pauses, AVerdictStaysAndAConfiguredLabelGivesWay) {
  blocked(kStopped, 0, 100, "pid=7 pause=gc parked=no");
  blocked(kStopped, 0, 100, "pid=7 pause=lunch");
  EXPECT_THAT(verdicts(), ElementsAre("gc", "safepoint"));
}

}  // namespace
}  // namespace wick::test
