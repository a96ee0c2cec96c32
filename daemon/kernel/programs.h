// The BPF programs and their maps, loaded and sized for this host. Attaching is for the classes that use
// them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>

#include "base/cpu_set.h"
#include "base/fd.h"
#include "base/result.h"
#include "bpf/trace/shared.h"
#include "daemon/kernel/map_sizes.h"
#include "daemon/kernel/table_memory.h"

struct bpf_link;
struct bpf_map;
struct bpf_program;
struct sampler_bpf;

namespace wick {

// Those that can come online too: maps have room for each.
uint32_t possible_cpus();

struct Unload {
  void operator()(sampler_bpf* skeleton) const;
};
using Skeleton = std::unique_ptr<sampler_bpf, Unload>;

class Programs {
 public:
  static Result<std::unique_ptr<Programs>> load(const MapSizes& sizes = {});
  ~Programs();

  // Its definition is in bpf/skeleton.h.
  [[nodiscard]] sampler_bpf& skeleton() const { return *skeleton_; }

  [[nodiscard]] wick_control& control() const;
  [[nodiscard]] std::span<const wick_cpu> cpus() const { return cpus_; }

  // On these CPUs, and no others, the hooks record nothing and take no stack.
  void leave_alone(const CpuSet& cpus) const;

  [[nodiscard]] TableMemory& table_memory() const { return *table_memory_; }

  // Returns once every program that was running at the call has left. It takes microseconds.
  void wait_for_programs() const;

  // The program that this kernel can run when a thread resumes, or null.
  [[nodiscard]] const bpf_program* resume_hook() const;
  [[nodiscard]] bool can_scale_counters() const;

  // A trace's programs and maps, ready to be loaded beside these. bpf/trace/state.bpf.h says what they share.
  [[nodiscard]] Result<Skeleton> open_for_trace() const;

  // What the kernel holds for the maps and programs. The small part that has to be read from /proc is up to
  // ten seconds old.
  [[nodiscard]] size_t memory_bytes() const;

 private:
  struct Variant;

  Programs() = default;
  Result<> load_variant(const Variant& variant, const MapSizes& sizes);

  Skeleton skeleton_;
  std::span<wick_cpu> cpus_;
  std::unique_ptr<TableMemory> table_memory_;
  size_t fixed_bytes_ = 0;
  mutable size_t growing_bytes_ = 0;
  mutable std::chrono::steady_clock::time_point next_measurement_;
};

// Prepares one of libbpf's *_opts. libbpf checks the padding too, which no initialiser or copy has to clear.
template <typename Options>
void clear_options(Options& options) {
  std::memset(&options, 0, sizeof(options));
  options.sz = sizeof(options);
}

void clear_map(const bpf_map* map);

struct Detach {
  void operator()(bpf_link* link) const;
};
using Link = std::unique_ptr<bpf_link, Detach>;

// Attaches a program to the hook that its section names, for as long as the result lives.
Result<Link> attach(const bpf_program* program);

// Runs an iterator program over one thread or else all of them, and returns what it wrote.
Result<std::string> iterate(const bpf_program* program, pid_t tid = 0);

// What the kernel holds for a trace's own maps and programs.
size_t trace_memory_bytes(const sampler_bpf& skeleton);

}  // namespace wick
