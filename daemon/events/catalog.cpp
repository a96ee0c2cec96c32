#include "daemon/events/catalog.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "profile/schema.h"

namespace wick {
namespace {

constexpr Periods kEveryCycle{10'000'019, 100'000};
constexpr Periods kFrequent{2'000'003, 100'000};
constexpr Periods kMiss{100'003, 1'000};
constexpr Periods kNanoseconds{10'000'019, 100'000};
// The kernel's own work for one of these takes about as long as a stack does, so any period is safe.
constexpr Periods kKernelWork{101, 1};
constexpr Periods kRareKernelWork{1, 1};

struct Row {
  std::string_view name;
  std::string_view alias;
  uint64_t config;
  Periods periods;
  std::string_view description;
};

constexpr auto kHardware = std::to_array<Row>({
    {"cycles", "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES, kEveryCycle, "Core cycles, at the current frequency"},
    {"instructions", "", PERF_COUNT_HW_INSTRUCTIONS, kEveryCycle, "Instructions completed"},
    {"cache-references", "", PERF_COUNT_HW_CACHE_REFERENCES, kMiss, "Accesses to an outer cache"},
    {"cache-misses", "", PERF_COUNT_HW_CACHE_MISSES, kMiss, "Accesses to that cache that missed"},
    {"branches", "branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, kFrequent, "Branches completed"},
    {"branch-misses", "", PERF_COUNT_HW_BRANCH_MISSES, kMiss, "Branches that were predicted wrongly"},
    {"bus-cycles", "", PERF_COUNT_HW_BUS_CYCLES, kFrequent, "Cycles of the bus clock"},
    {"ref-cycles", "", PERF_COUNT_HW_REF_CPU_CYCLES, kEveryCycle, "Core cycles, at a fixed frequency"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, kFrequent,
     "Cycles spent waiting for instructions"},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND, kFrequent,
     "Cycles spent waiting for data or an execution unit"},
});

constexpr auto kSoftware = std::to_array<Row>({
    {"page-faults", "faults", PERF_COUNT_SW_PAGE_FAULTS, kKernelWork, "Page faults of every kind"},
    {"minor-faults", "", PERF_COUNT_SW_PAGE_FAULTS_MIN, kKernelWork, "Page faults served from memory"},
    {"major-faults", "", PERF_COUNT_SW_PAGE_FAULTS_MAJ, kRareKernelWork, "Page faults that needed I/O"},
    {"context-switches", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES, kKernelWork, "Times a thread left its CPU"},
    {"cpu-migrations", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS, kRareKernelWork,
     "Times a thread moved to another CPU"},
    {"cgroup-switches", "", PERF_COUNT_SW_CGROUP_SWITCHES, kKernelWork, "Context switches between cgroups"},
    {"alignment-faults", "", PERF_COUNT_SW_ALIGNMENT_FAULTS, kKernelWork,
     "Unaligned accesses that the kernel completed"},
    {"emulation-faults", "", PERF_COUNT_SW_EMULATION_FAULTS, kKernelWork,
     "Instructions that the kernel emulated"},
    {"cpu-clock", "", PERF_COUNT_SW_CPU_CLOCK, kNanoseconds, "Nanoseconds, by the CPU's clock"},
    {"task-clock", "", PERF_COUNT_SW_TASK_CLOCK, kNanoseconds, "Nanoseconds, by the scheduler's clock"},
});

struct Cache {
  std::string_view name;
  uint64_t id;
  std::string_view description;
  bool has_stores;
  bool has_prefetches;
  Periods accesses;
};

constexpr auto kCaches = std::to_array<Cache>({
    {"L1-dcache", PERF_COUNT_HW_CACHE_L1D, "the level 1 data cache", true, true, kFrequent},
    {"L1-icache", PERF_COUNT_HW_CACHE_L1I, "the level 1 instruction cache", false, true, kFrequent},
    {"LLC", PERF_COUNT_HW_CACHE_LL, "the last-level cache", true, true, kMiss},
    {"dTLB", PERF_COUNT_HW_CACHE_DTLB, "the data TLB", true, true, kFrequent},
    {"iTLB", PERF_COUNT_HW_CACHE_ITLB, "the instruction TLB", false, false, kFrequent},
    {"branch", PERF_COUNT_HW_CACHE_BPU, "the branch predictor", false, false, kFrequent},
    {"node", PERF_COUNT_HW_CACHE_NODE, "the local NUMA node", true, true, kMiss},
});

CatalogEntry entry_of(std::string_view kind, uint32_t type, const Row& row) {
  std::string column(row.name);
  std::ranges::replace(column, '-', '_');
  return {.event = {std::string(row.name), column, event_attributes(type, row.config), row.periods.usual},
          .kind = kind,
          .description = std::string(row.description),
          .alias = row.alias,
          .shortest_period = row.periods.shortest};
}

// Adds the accesses of one kind to a cache, and their misses.
void add_accesses(std::vector<CatalogEntry>& entries, const Cache& cache, uint64_t operation,
                  std::string_view one, std::string_view many) {
  const auto add = [&](const std::string& name, uint64_t result, Periods periods, std::string_view verb) {
    std::string description = fmt::format("{} that {} {}", many, verb, cache.description);
    description[0] = absl::ascii_toupper(description[0]);
    const uint64_t config = cache.id | (operation << 8) | (result << 16);
    entries.push_back(entry_of("cache", PERF_TYPE_HW_CACHE, {name, "", config, periods, description}));
  };
  add(fmt::format("{}-{}", cache.name, many), PERF_COUNT_HW_CACHE_RESULT_ACCESS, cache.accesses, "reached");
  add(fmt::format("{}-{}-misses", cache.name, one), PERF_COUNT_HW_CACHE_RESULT_MISS, kMiss, "missed");
}

std::vector<CatalogEntry> list_generic_events() {
  std::vector<CatalogEntry> entries;
  entries.reserve(std::size(kHardware));
  for (const Row& row : kHardware) entries.push_back(entry_of("hardware", PERF_TYPE_HARDWARE, row));
  for (const Cache& cache : kCaches) {
    add_accesses(entries, cache, PERF_COUNT_HW_CACHE_OP_READ, "load", "loads");
    if (cache.has_stores) add_accesses(entries, cache, PERF_COUNT_HW_CACHE_OP_WRITE, "store", "stores");
    if (cache.has_prefetches)
      add_accesses(entries, cache, PERF_COUNT_HW_CACHE_OP_PREFETCH, "prefetch", "prefetches");
  }
  for (const Row& row : kSoftware) entries.push_back(entry_of("software", PERF_TYPE_SOFTWARE, row));
  return entries;
}

}  // namespace

const std::vector<CatalogEntry>& generic_events() {
  static const std::vector<CatalogEntry> entries = list_generic_events();
  return entries;
}

const CatalogEntry* find_generic_event(const perf_event_attr& attributes) {
  for (const CatalogEntry& entry : generic_events()) {
    const perf_event_attr& known = entry.event.attributes;
    if (known.type == attributes.type && known.config == attributes.config) return &entry;
  }
  return nullptr;
}

perf_event_attr event_attributes(uint32_t type, uint64_t config) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = type;
  attributes.config = config;
  return attributes;
}

std::string column_for(std::string_view name) {
  std::string column;
  for (const char c : name) column.push_back(absl::ascii_isalnum(c) ? absl::ascii_tolower(c) : '_');
  return std::ranges::count(all_columns(), column, &ColumnSpec::name) == 0 ? column : "event_" + column;
}

}  // namespace wick
