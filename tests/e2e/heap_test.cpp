// `--heap`, against what a workload knows and against heaptrack.
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/e2e/recording.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

void expect_known_allocations(const Words& command) {
  const Recording recording = record(command, {"--heap"});
  for (const std::string name :
       {"churn", "leak", "grow", "align", "map", "fill", "before_fork", "in_child"}) {
    // What the function allocates for printing is left out.
    const auto is_own = [&](const NamedSample& sample) {
      return sample.has(name) && !sample.has("(anonymous namespace)::tell") && !sample.has("report");
    };
    const double allocated = recording.reported(name);
    const double live = recording.reported(name + "_live");
    EXPECT_NEAR(measured(name + " allocated", recording.total("alloc_space", is_own) / allocated), 1, 0.1);
    EXPECT_NEAR(recording.total("inuse_space", is_own), live, 0.1 * live) << name;
    if (live > 0) measured(name + " live", recording.total("inuse_space", is_own) / live);
  }
  const double rounds = std::stod(command.back());
  EXPECT_NEAR(recording.total_in("alloc_objects", "churn"), 10 * rounds, rounds);
  EXPECT_NEAR(recording.total_in("inuse_objects", "leak"), rounds, rounds / 10);
  const auto in_leak_itself = [](const NamedSample& s) {
    return !s.frames.empty() && s.frames[0].function == "leak";
  };
  EXPECT_NEAR(recording.total("alloc_objects", in_leak_itself), 2 * rounds, rounds / 5);
  EXPECT_EQ(recording.total("alloc_objects", [](const NamedSample& sample) { return !sample.is_whole(); }),
            0);
  for (const char* cause : {"late_probes", "probes", "traced_calls"})
    EXPECT_FALSE(recording.lost.contains(cause)) << cause;
  EXPECT_THAT(recording.outcome.err, HasSubstr("a slowdown of"));
}

TEST(PortableHeap, ShowsKnownAllocationsAndLeaksAcrossReallocThreadsAndFork) {
  WICK_NEEDS_ROOT();
  expect_known_allocations({workload("allocations"), "200"});
}

TEST(Heap, StaysRightWhenItSamples) {
  WICK_NEEDS_ROOT();
  expect_known_allocations({workload("allocations"), "12000"});
}

TEST(Heap, KnowsJemallocAndTcmalloc) {
  WICK_NEEDS_ROOT();
  for (const std::string library : {"libjemalloc.so.2", "libtcmalloc_minimal.so.4"}) {
    SCOPED_TRACE(library);
    expect_known_allocations({"env", "LD_PRELOAD=" + library, workload("allocations"), "1000"});
  }
}

TEST(Heap, FindsTheLeakInAnAllocatorWithAPrefix) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("own_allocator")}, {"--heap"});
  EXPECT_EQ(recording.total_in("alloc_space", "tidy"), 3'000'000);
  EXPECT_EQ(recording.total_in("inuse_space", "leaks"), 1'000'000);
  EXPECT_EQ(recording.total("inuse_space"), 1'000'000);
  EXPECT_FALSE(recording.lost.contains("untraced_stripped_heap"));
}

TEST(Heap, BlamesNobodyForTheArenasOfAnAllocatorWithoutSymbols) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("own_allocator_stripped")}, {"--heap"});
  EXPECT_EQ(recording.total("inuse_space"), 3 << 20);
  EXPECT_EQ(recording.total_in("inuse_space", "[an allocator without symbols is not traced]"), 3 << 20);
  EXPECT_TRUE(recording.lost.contains("untraced_stripped_heap"));
}

TEST(Heap, PythonsArenasHaveNoOwnerAndTheAdviceFindsTheLeak) {
  WICK_NEEDS_ROOT();
  const Words python{"/usr/bin/python3", "-S", "-c", R"(
import posix
def tidy(): return [bytes(400) for _ in range(10000)]
def leaks(garbage):
    for i in range(len(garbage)):
        garbage[i] = None
        if i % 2: garbage[i] = bytes(400)
def large(): return b"x" * (len(kept) * 100)
kept = tidy()
leaks(kept)
block = large()
posix._exit(0))"};
  // At random addresses the arenas can cross a multiple of 16 GiB, for which Python allocates 128 KiB.
  const Recording plain = record(Words{"setarch", "-R"} + python, {"--heap"});
  EXPECT_LT(plain.total_in("inuse_space", "tidy"), 100'000);  // The list.
  EXPECT_GT(plain.total_in("inuse_space", "[Python's allocator is not traced]"), 4'000'000);
  EXPECT_NEAR(plain.total_in("inuse_space", "large"), 1'000'000, 1000);
  EXPECT_TRUE(plain.lost.contains("untraced_python_heap"));
  EXPECT_THAT(plain.outcome.err, HasSubstr("PYTHONMALLOC=malloc"));

  const Recording advised = record(Words{"env", "PYTHONMALLOC=malloc"} + python, {"--heap"});
  EXPECT_NEAR(advised.total_in("inuse_space", "leaks"), 5000 * 433, 100'000);
  EXPECT_LT(advised.total_in("inuse_space", "tidy"), 100'000);
  EXPECT_FALSE(advised.lost.contains("untraced_python_heap"));
}

TEST(Heap, ArenasAreNoLeakAfterTheInterpreterIsLinked) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  std::filesystem::copy_file("/usr/bin/python3", folder / "python3");
  const Recording recording = record({folder / "python3", "-S", "-c", R"(
import posix, sys, time
posix.link(sys.executable, sys.executable + ".link")
time.sleep(1.2)
def fills(): return [bytes(400) for _ in range(20000)]
kept = fills()
posix._exit(0))"},
                                     {"--heap"});
  EXPECT_GT(recording.total_in("inuse_space", "[Python's allocator is not traced]"), 7'000'000);
}

TEST(Heap, ReportsSayThatACollectedHeapIsNotTraced) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const auto top_of = [&](const Words& command) {
    EXPECT_EQ(run(Words{wick_program(), "record", "--heap", "-o", folder / "p", "--"} + command).status, 0);
    return run({wick_program(), "top", "--metric", "inuse_space", "-n", "1", folder / "p"}).out;
  };
  EXPECT_THAT(top_of({"node", "--version"}), HasSubstr("# V8's allocator is not traced"));
  EXPECT_THAT(top_of({"java", "-Xint", "-XX:+UseSerialGC", "-version"}),
              testing::AllOf(HasSubstr("# the JVM's allocator is not traced"),
                             HasSubstr("[the JVM's allocator is not traced]")));
  EXPECT_THAT(top_of({"go", "version"}), HasSubstr("# Go's allocator is not traced"));
}

TEST(Heap, ProbesAStaticProgramThatAShellStarts) {
  WICK_NEEDS_ROOT();
  expect_known_allocations({"sh", "-c", "$0 $1; true", workload("allocations_static"), "1000"});
}

TEST(Heap, AgreesWithHeaptrackOnSqlite) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Words sqlite{"sqlite3", ":memory:",
                     "create table t as select hex(value) from generate_series(1, 50000); select "
                     "count(distinct printf('%s', t.rowid)) from t"};
  ASSERT_EQ(run(Words{"heaptrack", "-o", folder / "peer"} + sqlite).status, 0);
  // The histogram has a size and its number of calls on each line.
  const Outcome peer =
      run({"sh", "-c", "heaptrack_print -H $0.sizes $0.* >/dev/null && cat $0.sizes", folder / "peer"});
  double bytes = 0;
  double calls = 0;
  std::istringstream lines(peer.out);
  for (double size = 0, count = 0; lines >> size >> count; calls += count) bytes += size * count;
  ASSERT_GT(calls, 50'000) << peer.err;

  const Recording recording = record(sqlite, {"--heap"});
  EXPECT_NEAR(measured("bytes over heaptrack's", recording.total("alloc_space") / bytes), 1, 0.05);
  EXPECT_NEAR(measured("calls over heaptrack's", recording.total("alloc_objects") / calls), 1, 0.05);
  EXPECT_LT(recording.total("inuse_space"), 0.01 * bytes);
}

}  // namespace
}  // namespace wick::test
