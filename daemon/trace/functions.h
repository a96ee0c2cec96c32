// The functions that a trace probes. A function's number is its place in the list.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bpf/trace/shared.h"
#include "daemon/trace/own_allocators.h"
#include "symbolizer/probes/function_sites.h"

namespace wick {

struct TracedFunction {
  std::string name;
  wick_function meaning;
  std::string_view prefix;  // Of an allocator that stands beside malloc, such as "je_".
};

std::span<const TracedFunction> traced_functions();
std::vector<std::string> traced_function_names();

struct Probe {
  uint32_t offset = 0;
  uint32_t cookie = 0;
};

// For one file.
struct ProbePlan {
  std::vector<Probe> holds;
  std::vector<Probe> probes;  // In an order in which no block can be seen allocated and not freed.
  bool has_allocator = false;
  bool has_mpi = false;
  HeapRole heap_role;
  std::vector<std::string_view> without_returns;  // Functions that are left out for that reason.
};

// `found` is what the file has of traced_function_names(), and `flags` are of wick_trace_flag.
ProbePlan plan_probes(std::span<const FunctionSites> found, uint32_t flags);

}  // namespace wick
