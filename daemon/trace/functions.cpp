#include "daemon/trace/functions.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

namespace wick {
namespace {

// Never probed. Only Open MPI has it.
constexpr std::string_view kOpenMpiMark = "ompi_mpi_init";

void add_prefixed_allocators(std::vector<TracedFunction>& all) {
  const auto add = [&all](std::string_view prefix, wick_function meaning, const char* names) {
    for (const absl::string_view name : absl::StrSplit(names, ' '))
      all.push_back({std::string(prefix) + std::string(name), meaning, prefix});
  };
  constexpr wick_function kMalloc{.role = WICK_ALLOCATES, .size = 1};
  constexpr wick_function kNew{.role = WICK_ALLOCATES, .size = 1, .throws = 1};
  constexpr wick_function kCalloc{.role = WICK_ALLOCATES, .count = 1, .size = 2};
  constexpr wick_function kRealloc{.role = WICK_ALLOCATES, .size = 2, .old = 1};
  constexpr wick_function kSizeSecond{.role = WICK_ALLOCATES, .size = 2};
  // As C programs, Rust, Arrow and DuckDB build it.
  constexpr auto kJemalloc = std::to_array<std::string_view>({"je_", "_rjem_", "je_arrow_", "duckdb_je_"});
  // tcmalloc, mimalloc, rpmalloc, snmalloc, TBB and Doug Lea's.
  std::vector<std::string_view> prefixes{"tc_", "mi_", "rp", "sn_", "scalable_", "dl"};
  prefixes.insert(prefixes.end(), kJemalloc.begin(), kJemalloc.end());
  for (const std::string_view prefix : prefixes) {
    add(prefix, kMalloc, "malloc valloc");
    add(prefix, kCalloc, "calloc");
    add(prefix, kRealloc, "realloc");
    add(prefix, kSizeSecond, "aligned_alloc memalign");
    add(prefix, {.role = WICK_ALLOCATES, .size = 3, .result = 1}, "posix_memalign");
    add(prefix, {WICK_FREES}, "free free_sized free_aligned_sized");
  }
  for (const std::string_view prefix : kJemalloc) {
    add(prefix, kMalloc, "mallocx");
    add(prefix, kRealloc, "rallocx");
    add(prefix, {WICK_FREES}, "dallocx sdallocx");
  }
  // Redis's additions.
  add("je_", kMalloc, "malloc_with_usize");
  add("je_", kCalloc, "calloc_with_usize");
  add("je_", kRealloc, "realloc_with_usize");
  add("je_", {WICK_FREES}, "free_with_usize");

  add("tc_", kNew, "new newarray new_nothrow newarray_nothrow");
  add("tc_", {WICK_FREES},
      "delete deletearray delete_sized deletearray_sized delete_nothrow deletearray_nothrow");
  add("scalable_", kMalloc, "aligned_malloc");
  add("scalable_", kRealloc, "aligned_realloc");
  add("scalable_", {WICK_FREES}, "aligned_free");
  add("mi_", kMalloc, "zalloc malloc_small zalloc_small malloc_aligned zalloc_aligned");
  add("mi_", kNew, "new new_aligned new_nothrow new_aligned_nothrow");
  add("mi_", kCalloc, "mallocn calloc_aligned");
  add("mi_", kRealloc, "rezalloc realloc_aligned rezalloc_aligned");
  add("mi_", {WICK_FREES}, "free_size free_aligned free_size_aligned");

  // They also map memory outside any call for a block: at the start, in `free` and on threads of their own.
  add("je_", {WICK_TAKES_PAGES}, "pages_map");
  add("_rjem_", {WICK_TAKES_PAGES}, "je_pages_map");
  all.push_back({"_mi_prim_alloc", {WICK_TAKES_PAGES}, "mi_"});
}

std::vector<TracedFunction> list_functions() {
  std::vector<TracedFunction> all{{std::string(kOpenMpiMark), {WICK_RETURNS}}};
  const auto add = [&all](wick_function meaning, const char* names) {
    for (const absl::string_view name : absl::StrSplit(names, ' '))
      all.push_back({std::string(name), meaning});
  };
  add({WICK_LOADS}, "_dl_debug_state");
  add({WICK_SPAWNS}, "fork _Fork vfork posix_spawn posix_spawnp execve execveat fexecve");
  add({WICK_CLONES}, "clone");

  add({.role = WICK_ALLOCATES, .size = 1}, "malloc valloc pvalloc mallocx");
  add({.role = WICK_ALLOCATES, .size = 1, .throws = 1},
      "_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t _ZnwmSt11align_val_t "
      "_ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t");
  add({.role = WICK_ALLOCATES, .count = 1, .size = 2}, "calloc");
  add({.role = WICK_ALLOCATES, .size = 2, .old = 1}, "realloc rallocx");
  add({.role = WICK_ALLOCATES, .size = 2}, "aligned_alloc memalign");
  add({.role = WICK_ALLOCATES, .size = 3, .result = 1}, "posix_memalign");
  add({WICK_FREES},
      "free free_sized free_aligned_sized dallocx sdallocx "
      "_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t _ZdlPvSt11align_val_t "
      "_ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t "
      "_ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t");
  add({.role = WICK_MAPS, .size = 2}, "mmap mmap64");
  add({WICK_UNMAPS}, "munmap");
  add({.role = WICK_REMAPS, .size = 3, .old = 1}, "mremap");

  // The standard gives each MPI function this second name, which no tool's wrapper replaces.
  const auto mpi = [&add](wick_function meaning, const char* names) {
    meaning.role = WICK_COMMUNICATES;
    add(meaning, names);
  };
  mpi({},
      "PMPI_Init PMPI_Init_thread PMPI_Finalize PMPI_Barrier PMPI_Ibarrier PMPI_Wait PMPI_Waitall "
      "PMPI_Waitany PMPI_Waitsome PMPI_Test PMPI_Testall PMPI_Testany PMPI_Testsome PMPI_Probe PMPI_Iprobe "
      "PMPI_Mprobe PMPI_Start PMPI_Startall PMPI_Alltoallv PMPI_Alltoallw PMPI_Ialltoallv PMPI_Comm_dup "
      "PMPI_Reduce_scatter PMPI_Comm_split PMPI_Comm_create PMPI_Win_fence PMPI_Win_lock PMPI_Win_unlock "
      "PMPI_Win_flush PMPI_Win_start PMPI_Win_complete PMPI_Win_wait PMPI_File_open PMPI_File_close");
  mpi({.count = 2, .type = 3, .peer = 4},
      "PMPI_Send PMPI_Ssend PMPI_Bsend PMPI_Rsend PMPI_Isend PMPI_Issend PMPI_Ibsend PMPI_Irsend PMPI_Irecv "
      "PMPI_Bcast PMPI_Ibcast PMPI_Put PMPI_Get PMPI_Accumulate");
  mpi({.result = 7, .other_count = 2, .other_type = 3, .other_peer = 4}, "PMPI_Recv");
  mpi({.result = 5, .other_count = 2, .other_type = 3}, "PMPI_Mrecv");
  mpi({.count = 2, .type = 3, .result = 12, .other_count = 7, .other_type = 8, .peer = 4, .other_peer = 9},
      "PMPI_Sendrecv");
  mpi({.count = 2, .type = 3, .result = 9, .other_count = 2, .other_type = 3, .peer = 4, .other_peer = 6},
      "PMPI_Sendrecv_replace");
  mpi({.count = 3, .type = 4},
      "PMPI_Reduce PMPI_Ireduce PMPI_Allreduce PMPI_Iallreduce PMPI_Scan PMPI_Exscan "
      "PMPI_Reduce_scatter_block PMPI_File_read PMPI_File_write PMPI_File_read_all PMPI_File_write_all");
  mpi({.count = 4, .type = 5},
      "PMPI_File_read_at PMPI_File_write_at PMPI_File_read_at_all PMPI_File_write_at_all");
  mpi({.count = 2, .type = 3, .other_count = 5, .other_type = 6, .buffer = 1},
      "PMPI_Gather PMPI_Igather PMPI_Allgather PMPI_Iallgather PMPI_Alltoall PMPI_Ialltoall");
  mpi({.count = 5, .type = 6, .other_count = 2, .other_type = 3, .buffer = 4}, "PMPI_Scatter PMPI_Iscatter");
  mpi({.count = 2, .type = 3, .buffer = 1}, "PMPI_Gatherv PMPI_Allgatherv");
  mpi({.count = 6, .type = 7, .buffer = 5}, "PMPI_Scatterv");

  add({.role = WICK_MAKES_TYPE, .type = 1, .result = 2}, "PMPI_Type_dup");
  add({.role = WICK_MAKES_TYPE, .type = 1, .result = 4}, "PMPI_Type_create_resized");
  add({.role = WICK_MAKES_TYPE, .count = 1, .type = 2, .result = 3}, "PMPI_Type_contiguous");
  add({.role = WICK_MAKES_TYPE, .count = 1, .size = 2, .type = 4, .result = 5},
      "PMPI_Type_vector PMPI_Type_create_hvector PMPI_Type_create_indexed_block "
      "PMPI_Type_create_hindexed_block");
  add({.role = WICK_MAKES_INDEXED_TYPE, .count = 1, .size = 2, .type = 4, .result = 5},
      "PMPI_Type_indexed PMPI_Type_create_hindexed");
  add({.role = WICK_MAKES_STRUCT_TYPE, .count = 1, .size = 2, .type = 4, .result = 5},
      "PMPI_Type_create_struct");
  add({.role = WICK_MAKES_ARRAY_TYPE, .count = 1, .size = 3, .type = 6, .result = 7},
      "PMPI_Type_create_subarray");

  // Last, since an MPI function's number must fit into a byte.
  add_prefixed_allocators(all);
  for (const OwnAllocator& own : own_allocators()) all.push_back({std::string(own.mark), {WICK_RETURNS}});
  if (all.size() > WICK_MAX_FUNCTIONS)
    throw std::logic_error("more traced functions than WICK_MAX_FUNCTIONS");
  return all;
}

// What a file is, going by the functions that it defines.
struct Library {
  explicit Library(std::span<const FunctionSites> found) {
    std::set<std::string_view> names;
    std::set<std::string_view> allocating;
    std::set<std::string_view> freeing;
    for (const FunctionSites& sites : found) {
      const auto& [name, meaning, prefix] = traced_functions()[sites.name];
      names.insert(name);
      if (meaning.role == WICK_ALLOCATES && !prefix.empty()) allocating.insert(prefix);
      if (meaning.role == WICK_FREES) freeing.insert(prefix);
      is_libc |= name == "execve";
      has_new_fork |= name == "_Fork";
      is_mpi |= name == "PMPI_Init";
      is_open_mpi |= name == kOpenMpiMark;
    }
    const auto own = std::ranges::find_if(own_allocators(),
                                          [&](const OwnAllocator& one) { return names.contains(one.mark); });
    if (own != own_allocators().end()) heap_role.own = &*own;
    if (heap_role.own == nullptr || !heap_role.own->bypasses_its_library)
      std::ranges::set_intersection(allocating, freeing, std::inserter(allocators, allocators.end()));
    if (names.contains("malloc")) allocators.insert("");
    if (heap_role.own != nullptr && heap_role.own->heap == &kStrippedHeap && !allocators.empty())
      heap_role.own = nullptr;
    heap_role.allocates_for_callers = names.contains("malloc") || names.contains("_Znwm");
  }

  // libstdc++'s `new` calls malloc, and so needs no probe.
  [[nodiscard]] bool needs(const TracedFunction& function, uint32_t flags) const {
    const uint8_t role = function.meaning.role;
    if (role <= WICK_LOADS) return role == WICK_LOADS;
    if (role <= WICK_CLONES) return is_libc && !(has_new_fork && function.name == "fork");
    // jemalloc's inner functions have a prefix even where its malloc has none.
    if (role == WICK_TAKES_PAGES) return !allocators.empty() && (flags & WICK_TRACE_HEAP) != 0;
    if (role < WICK_COMMUNICATES)
      return allocators.contains(function.prefix) && (flags & WICK_TRACE_HEAP) != 0;
    return is_mpi && (flags & WICK_TRACE_MPI) != 0 && (role == WICK_COMMUNICATES || !is_open_mpi);
  }

  bool is_libc = false;
  bool has_new_fork = false;
  std::set<std::string_view> allocators;  // By their prefixes.
  HeapRole heap_role;
  bool is_mpi = false;
  bool is_open_mpi = false;
};

}  // namespace

std::span<const TracedFunction> traced_functions() {
  static const std::vector<TracedFunction> all = list_functions();
  return all;
}

std::vector<std::string> traced_function_names() {
  std::vector<std::string> names;
  for (const TracedFunction& function : traced_functions()) names.emplace_back(function.name);
  return names;
}

ProbePlan plan_probes(std::span<const FunctionSites> found, uint32_t flags) {
  const Library library(found);
  ProbePlan plan{.has_allocator = !library.allocators.empty(),
                 .has_mpi = library.is_mpi,
                 .heap_role = library.heap_role};
  std::map<uint32_t, uint32_t> cookies;  // By offset, since aliases and tail calls share instructions.
  for (const FunctionSites& sites : found) {
    const TracedFunction& function = traced_functions()[sites.name];
    if (!library.needs(function, flags)) continue;
    const uint8_t role = function.meaning.role;
    cookies.emplace(sites.entry, sites.name | (sites.is_entry_stepped ? WICK_PROBE_IS_STEPPED : 0) |
                                     (library.is_open_mpi ? 0 : WICK_PROBE_IN_MPICH));
    if (role <= WICK_CLONES || role == WICK_FREES || role == WICK_UNMAPS) continue;
    for (const uint32_t offset : sites.returns)
      cookies.emplace(offset, kIsReturnStepped ? WICK_PROBE_IS_STEPPED : 0);
    for (const uint32_t offset : sites.memsets) cookies.emplace(offset, WICK_PROBE_RETURNS_ARGUMENT);
    if (!sites.parts.empty()) continue;
    cookies.erase(sites.entry);
    plan.without_returns.push_back(function.name);
  }
  const auto role_of = [](const Probe& probe) {
    return traced_functions()[probe.cookie % WICK_MAX_FUNCTIONS].meaning.role;
  };
  for (const auto& [offset, cookie] : cookies) {
    const Probe probe{offset, cookie};
    (role_of(probe) != WICK_RETURNS && role_of(probe) <= WICK_CLONES ? plan.holds : plan.probes)
        .push_back(probe);
  }
  std::ranges::stable_partition(plan.probes, [&](const Probe& probe) {
    return role_of(probe) == WICK_RETURNS || role_of(probe) == WICK_FREES || role_of(probe) == WICK_UNMAPS;
  });
  return plan;
}

}  // namespace wick
