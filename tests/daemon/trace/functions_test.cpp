// Which functions of a file get probes, and which memory has no owner.
#include "daemon/trace/functions.h"

#include <gmock/gmock.h>

#include "daemon/trace/request.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// Function number N begins at 100 * N + 100, and returns 50 bytes later.
std::vector<FunctionSites> file_with(const std::vector<std::string>& names) {
  std::vector<FunctionSites> found;
  for (const std::string& name : names) {
    const auto function = std::ranges::find(traced_functions(), name, &TracedFunction::name);
    const auto entry = static_cast<uint32_t>(100 * found.size() + 100);
    found.push_back({.name = static_cast<uint32_t>(function - traced_functions().begin()),
                     .entry = entry,
                     .returns = {entry + 50},
                     .parts = {{}}});
  }
  return found;
}

std::vector<uint32_t> offsets_of(const std::vector<Probe>& probes) {
  std::vector<uint32_t> offsets(probes.size());
  std::ranges::transform(probes, offsets.begin(), &Probe::offset);
  return offsets;
}

TEST(ProbePlan, FreesAndReturnsComeFirstSoThatNoBlockSeemsToLeak) {
  const ProbePlan plan = plan_probes(file_with({"malloc", "free"}), WICK_TRACE_HEAP);
  EXPECT_TRUE(plan.has_allocator);
  EXPECT_THAT(offsets_of(plan.probes), ElementsAre(150, 200, 100));
}

TEST(ProbePlan, LibcHoldsThreadsForAnyTraceButAllocatesOnlyForTheHeap) {
  const ProbePlan plan = plan_probes(file_with({"malloc", "execve", "fork", "_Fork"}), WICK_TRACE_MPI);
  EXPECT_THAT(offsets_of(plan.holds), ElementsAre(200, 400));
  EXPECT_THAT(plan.probes, IsEmpty());
}

TEST(ProbePlan, ANewThatCallsMallocOrHalfAnAllocatorGetsNoProbe) {
  EXPECT_THAT(plan_probes(file_with({"_Znwm", "_ZdlPv"}), WICK_TRACE_HEAP).probes, IsEmpty());
  EXPECT_THAT(plan_probes(file_with({"dlmalloc"}), WICK_TRACE_HEAP).probes, IsEmpty());
  EXPECT_EQ(plan_probes(file_with({"dlmalloc", "dlfree"}), WICK_TRACE_HEAP).probes.size(), 3U);
}

TEST(ProbePlan, AFunctionWhoseReturnsAreUnknownIsLeftOutAndNamed) {
  std::vector<FunctionSites> found = file_with({"malloc", "calloc"});
  found[1].returns = {};
  found[1].parts = {};
  const ProbePlan plan = plan_probes(found, WICK_TRACE_HEAP);
  EXPECT_THAT(offsets_of(plan.probes), ElementsAre(150, 100));
  EXPECT_THAT(plan.without_returns, ElementsAre("calloc"));
}

TEST(ProbePlan, OnlyMpichsDatatypesAreFollowed) {
  EXPECT_EQ(plan_probes(file_with({"PMPI_Init", "PMPI_Type_dup"}), WICK_TRACE_MPI).probes.size(), 4U);
  EXPECT_EQ(
      plan_probes(file_with({"PMPI_Init", "PMPI_Type_dup", "ompi_mpi_init"}), WICK_TRACE_MPI).probes.size(),
      2U);
}

TEST(UntracedMemory, AnArenaHasNoOwnerAndIsOneLossButASmallMappingKeepsItsStack) {
  const auto file = std::make_shared<MappedFile>(5, wick_file_key{.inode = 9}, "php");
  const wick_mapping in_file{.file = 5};
  const auto stack = std::make_shared<Stack>(Stack{.frames = {wick_frame(&in_file, 0x10)}, .files = {file}});
  UntracedMemory untraced;
  untraced.note_file(7, file->key(), plan_probes(file_with({"zend_mm_gc"}), WICK_TRACE_HEAP).heap_role);
  const auto owner_of = [&](__u64 bytes) {
    Count count{.key = {.pid = 7, .other = {{WICK_MAPS}}, .kind = WICK_KIND_HEAP},
                .value = {.amount = bytes, .counters = {1}},
                .user = stack};
    untraced.judge(count);
    return count.untraced;
  };
  Losses lost;
  EXPECT_EQ(owner_of(4096), "");
  untraced.report_all(lost);
  EXPECT_THAT(lost, IsEmpty());
  EXPECT_EQ(owner_of(2 << 20), kPhpHeap.frame);
  EXPECT_EQ(owner_of(2 << 20), kPhpHeap.frame);
  untraced.report(7, lost);
  untraced.report_all(lost);
  EXPECT_EQ(lost, (Losses{{std::string(kPhpHeap.cause), 1}}));
}

TEST(TraceCost, GivesTheSlowdownOnlyAsFarAsItIsKnown) {
  EXPECT_THAT((TraceCost{.probes = 1s, .cpu = 3s}).text(), testing::EndsWith("a slowdown of 1.50"));
  EXPECT_THAT((TraceCost{.probes = 4s, .cpu = 3s}).text(), testing::EndsWith("a slowdown of over 5"));
}

}  // namespace
}  // namespace wick
