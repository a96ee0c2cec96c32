#include "daemon/trace/functions.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

namespace wick {
namespace {

// Never probed. Only Open MPI has it.
constexpr std::string_view kOpenMpiMark = "ompi_mpi_init";

std::vector<TracedFunction> list_functions() {
  std::vector<TracedFunction> all{{kOpenMpiMark, {WICK_RETURNS}}};
  const auto add = [&all](wick_function meaning, const char* names) {
    for (const absl::string_view name : absl::StrSplit(names, ' '))
      all.push_back({{name.data(), name.size()}, meaning});
  };
  add({WICK_LOADS}, "_dl_debug_state");
  add({WICK_SPAWNS}, "fork _Fork vfork posix_spawn posix_spawnp execve execveat fexecve");
  add({WICK_CLONES}, "clone");

  add({.role = WICK_ALLOCATES, .size = 1}, "malloc valloc pvalloc mallocx");
  add({.role = WICK_ALLOCATES, .size = 1, .throws = 1},
      "_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t "
      "_ZnwmSt11align_val_t "
      "_ZnamSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t");
  add({.role = WICK_ALLOCATES, .count = 1, .size = 2}, "calloc");
  add({.role = WICK_ALLOCATES, .size = 2, .old = 1}, "realloc rallocx");
  add({.role = WICK_ALLOCATES, .size = 2}, "aligned_alloc memalign");
  add({.role = WICK_ALLOCATES, .size = 3, .result = 1}, "posix_memalign");
  add({WICK_FREES},
      "free free_sized free_aligned_sized dallocx sdallocx tc_free_sized tc_delete_sized "
      "tc_deletearray_sized "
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
      "PMPI_Waitany "
      "PMPI_Waitsome PMPI_Test PMPI_Testall PMPI_Testany PMPI_Testsome PMPI_Probe PMPI_Iprobe PMPI_Mprobe "
      "PMPI_Start PMPI_Startall PMPI_Alltoallv PMPI_Alltoallw PMPI_Ialltoallv PMPI_Reduce_scatter "
      "PMPI_Comm_dup "
      "PMPI_Comm_split PMPI_Comm_create PMPI_Win_fence PMPI_Win_lock PMPI_Win_unlock PMPI_Win_flush "
      "PMPI_Win_start PMPI_Win_complete PMPI_Win_wait PMPI_File_open PMPI_File_close");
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
      "PMPI_Reduce_scatter_block "
      "PMPI_File_read PMPI_File_write PMPI_File_read_all PMPI_File_write_all");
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
  return all;
}

// What a file is, going by the functions that it defines.
struct Library {
  explicit Library(std::span<const FunctionSites> found) {
    for (const FunctionSites& sites : found) {
      const std::string_view name = traced_functions()[sites.name].name;
      is_libc |= name == "execve";
      has_new_fork |= name == "_Fork";
      is_allocator |= name == "malloc";
      is_mpi |= name == "PMPI_Init";
      is_open_mpi |= name == kOpenMpiMark;
    }
  }

  // libstdc++'s `new` calls malloc, and so needs no probe.
  [[nodiscard]] bool needs(const TracedFunction& function, uint32_t flags) const {
    const uint8_t role = function.meaning.role;
    if (role <= WICK_LOADS) return role == WICK_LOADS;
    if (role <= WICK_CLONES) return is_libc && !(has_new_fork && function.name == "fork");
    if (role < WICK_COMMUNICATES) return is_allocator && (flags & WICK_TRACE_HEAP) != 0;
    return is_mpi && (flags & WICK_TRACE_MPI) != 0 && (role == WICK_COMMUNICATES || !is_open_mpi);
  }

  bool is_libc = false;
  bool has_new_fork = false;
  bool is_allocator = false;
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
  ProbePlan plan{.has_allocator = library.is_allocator, .has_mpi = library.is_mpi};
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
