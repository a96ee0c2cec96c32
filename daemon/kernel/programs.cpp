#include "daemon/kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "bpf/sampler.skel.h"
#include "daemon/kernel/refusal.h"

namespace wick {
namespace {

// The kernel does not count task storage. This is a thread's record and the kernel's two headers, each
// rounded up as the slab allocator does.
constexpr size_t kBytesPerThread = 768;

uint32_t own_pid_namespace() {
  constexpr ino_t kHostNamespace = 0xeffffffc;
  struct stat status{};
  return ::stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == kHostNamespace ? 0 : status.st_ino;
}

void describe_machine(sampler_bpf& skeleton) {
  skeleton.rodata->page_size = ::getpagesize();
  skeleton.rodata->page_shift = std::countr_zero(skeleton.rodata->page_size);
#ifdef WICK_ARM64
  // xpaclri strips the signature from x30. A CPU that cannot sign takes it for a nop.
  register uint64_t address asm("x30") = (uint64_t{1} << 55) - 1;
  asm("hint 7" : "+r"(address));
  skeleton.rodata->address_mask = address;
#endif
}

size_t number_after(std::string_view mark, const std::string& file) {
  const std::string text = read_file(file, 1 << 16).value_or("");
  const size_t at = text.find(mark);
  return at == std::string::npos ? 0 : std::strtoull(&text[at + mark.size()], nullptr, 10);
}

size_t locked_bytes(int fd) { return number_after("memlock:", "/proc/self/fdinfo/" + std::to_string(fd)); }

bool is_for_trace(const bpf_map* map) { return std::string_view(bpf_map__name(map)).starts_with("traced_"); }

void choose_programs(const bpf_object* object, bool for_trace) {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object) {
    bpf_program__set_autoload(
        program, std::string_view(bpf_program__name(program)).starts_with("trace_") == for_trace);
  }
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, object) bpf_map__set_autocreate(map, for_trace || !is_for_trace(map));
}

// Of the maps that grow with their contents, or of the others.
size_t map_bytes(const bpf_object* object, bool growing) {
  size_t total = 0;
  const bpf_map* map = nullptr;
  bpf_object__for_each_map(map, object) {
    if (((bpf_map__map_flags(map) & BPF_F_NO_PREALLOC) != 0) != growing || is_for_trace(map)) continue;
    // Linux 6.1 reports nothing for a ring.
    const size_t least = bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF ? bpf_map__max_entries(map) : 0;
    total += std::max(least, locked_bytes(bpf_map__fd(map)));
  }
  return total;
}

size_t program_bytes(const bpf_object* object) {
  size_t total = 0;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object) {
    if (bpf_program__autoload(program)) total += locked_bytes(bpf_program__fd(program));
  }
  return total;
}

void size_maps(sampler_bpf& skeleton, uint32_t cpus, const MapSizes& sizes) {
  bpf_map__set_max_entries(skeleton.maps.cpus, cpus);
  bpf_map__set_max_entries(skeleton.maps.counter_events, cpus * WICK_MAX_COUNTERS);
  bpf_map__set_max_entries(skeleton.maps.ring, sizes.ring);
  bpf_map__set_max_entries(skeleton.maps.even_counts, sizes.counts);
  bpf_map__set_max_entries(skeleton.maps.odd_counts, sizes.counts);
  bpf_map__set_max_entries(skeleton.maps.allowances, MapSizes::allowances(cpus));
  bpf_map__set_max_entries(skeleton.maps.files, kMaxFiles);
  bpf_map__set_max_entries(skeleton.maps.tables, sizes.table_pool / WICK_POOL_CHUNK_BYTES);
  bpf_map__set_max_entries(skeleton.maps.recent_rules, MapSizes::recent_rules(cpus));
  skeleton.rodata->recent_rule_mask = MapSizes::recent_rules(cpus) - 1;
}

Result<std::span<wick_cpu>> map_into_memory(const bpf_map* cpus) {
  const size_t count = bpf_map__max_entries(cpus);
  void* memory =
      ::mmap(nullptr, count * sizeof(wick_cpu), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(cpus), 0);
  if (memory == MAP_FAILED) return fail_errno("cannot map the BPF array of CPUs");
  return std::span(static_cast<wick_cpu*>(memory), count);
}

}  // namespace

uint32_t possible_cpus() { return std::max(libbpf_num_possible_cpus(), 1); }

struct Programs::Variant {
  bool has_resume_tracepoint;
  bool with_resume_hook;
  bool scales_counters;
};

Result<> Programs::load_variant(const Variant& variant, const MapSizes& sizes) {
  skeleton_.reset(sampler_bpf::open());
  if (skeleton_ == nullptr) return fail_errno("cannot open the BPF programs");
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0) return fail_errno("cannot count the CPUs", "mount /sys", -cpus);
  size_maps(*skeleton_, cpus, sizes);
  describe_machine(*skeleton_);
  choose_programs(skeleton_->obj, false);
  skeleton_->rodata->pid_namespace = own_pid_namespace();
  skeleton_->rodata->can_scale_counters = variant.scales_counters;
  bpf_program__set_autoload(skeleton_->progs.on_resume,
                            variant.with_resume_hook && variant.has_resume_tracepoint);
  bpf_program__set_autoload(skeleton_->progs.on_resume_by_probe,
                            variant.with_resume_hook && !variant.has_resume_tracepoint);

  static const bool has_fault_tracepoints =
      libbpf_find_vmlinux_btf_id("page_fault_user", BPF_TRACE_RAW_TP) > 0;
  bpf_program__set_autoload(skeleton_->progs.on_fault, has_fault_tracepoints);
  bpf_program__set_autoload(skeleton_->progs.on_fault_event, !has_fault_tracepoints);

  return load_or_explain("the BPF programs", [&] { return sampler_bpf::load(skeleton_.get()); });
}

Result<std::unique_ptr<Programs>> Programs::load(const MapSizes& sizes) {
  quieten_libbpf();
  std::unique_ptr<Programs> programs(new Programs);
  const bool has_tracepoint = libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) > 0;
  // Only loading shows what a kernel accepts: libbpf's probes miss a helper that is refused. The last
  // variant's error is the one about something that Wick cannot do without.
  Result<> loaded = programs->load_variant({has_tracepoint, true, true}, sizes);
  for (const Variant& lesser : {Variant{has_tracepoint, true, false}, Variant{has_tracepoint, false, true},
                                Variant{has_tracepoint, false, false}}) {
    if (!loaded) loaded = programs->load_variant(lesser, sizes);
  }
  WICK_CHECK(loaded);
  WICK_CHECK(iterate(programs->skeleton_->progs.note_own_root, ::gettid()));
  programs->cpus_ = WICK_TRY(map_into_memory(programs->skeleton_->maps.cpus));
  programs->table_memory_ = WICK_TRY(TableMemory::reserve(programs->skeleton_->maps.tables));
  programs->fixed_bytes_ =
      map_bytes(programs->skeleton_->obj, false) + program_bytes(programs->skeleton_->obj);
  return programs;
}

Result<Skeleton> Programs::open_for_trace() const {
  Skeleton second(sampler_bpf::open());
  if (!second) return fail_errno("cannot open the BPF programs");
  *second->rodata = *skeleton_->rodata;
  choose_programs(second->obj, true);
  const auto& maps = second->maps;
  bpf_map__set_type(maps.scratches, BPF_MAP_TYPE_ARRAY);
  bpf_map__set_max_entries(maps.scratches, WICK_POOLED_SCRATCHES);
  const bpf_map* first = nullptr;
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, second->obj) {
    first = bpf_object__next_map(skeleton_->obj, first);
    if (is_for_trace(map) || map == maps.scratches || map == maps.named_pids || map == maps.rodata) continue;
    if (bpf_map__reuse_fd(map, bpf_map__fd(first)) != 0) return fail_errno("cannot share the BPF maps");
  }
  return second;
}

size_t trace_memory_bytes(const sampler_bpf& skeleton) {
  size_t total = program_bytes(skeleton.obj);
  const bpf_map* map = nullptr;
  bpf_object__for_each_map(map, skeleton.obj) {
    if (is_for_trace(map) || map == skeleton.maps.scratches) total += locked_bytes(bpf_map__fd(map));
  }
  return total;
}

void Unload::operator()(sampler_bpf* skeleton) const { sampler_bpf::destroy(skeleton); }

const bpf_program* Programs::resume_hook() const {
  for (const bpf_program* hook : {skeleton_->progs.on_resume, skeleton_->progs.on_resume_by_probe}) {
    if (bpf_program__autoload(hook)) return hook;
  }
  return nullptr;
}

bool Programs::can_scale_counters() const { return skeleton_->rodata->can_scale_counters != 0; }

Programs::~Programs() {
  if (!cpus_.empty()) ::munmap(cpus_.data(), cpus_.size_bytes());
}

wick_control& Programs::control() const { return skeleton_->bss->control; }

void Programs::leave_alone(const CpuSet& cpus) const {
  for (uint32_t cpu = 0; cpu < cpus_.size(); ++cpu) {
    const __u32 is_left_alone = cpus.contains(cpu) ? 1 : 0;
    if (cpus_[cpu].is_left_alone != is_left_alone) cpus_[cpu].is_left_alone = is_left_alone;
  }
}

void Programs::wait_for_programs() const {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const auto wait = [](__u64& counter) {
    const std::atomic_ref runs(counter);
    const __u64 seen = runs.load();
    while (seen % 2 == 1 && runs.load() == seen) sched_yield();
  };
  for (wick_cpu& cpu : cpus_) std::ranges::for_each(cpu.runs, wait);
  for (wick_runs& runs : skeleton_->bss->pooled_runs) wait(runs.count);
}

// Any thread of the host may have task storage. /proc/loadavg counts them, after its slash.
size_t Programs::memory_bytes() const {
  if (const auto now = std::chrono::steady_clock::now(); now >= next_measurement_) {
    next_measurement_ = now + std::chrono::seconds(10);
    growing_bytes_ = map_bytes(skeleton_->obj, true) + number_after("/", "/proc/loadavg") * kBytesPerThread;
  }
  return fixed_bytes_ + growing_bytes_ + table_memory_->bytes_taken();
}

void clear_map(const bpf_map* map) {
  std::vector<char> key(bpf_map__key_size(map));
  while (bpf_map_get_next_key(bpf_map__fd(map), nullptr, key.data()) == 0)
    bpf_map_delete_elem(bpf_map__fd(map), key.data());
}

void Detach::operator()(bpf_link* link) const { bpf_link__destroy(link); }

Result<Link> attach(const bpf_program* program) {
  Link link(bpf_program__attach(program));
  if (!link) return fail_errno(std::string("cannot attach to ") + bpf_program__section_name(program));
  return link;
}

Result<std::string> iterate(const bpf_program* program, pid_t tid) {
  bpf_iter_link_info which;
  std::memset(&which, 0, sizeof(which));  // Braces would clear only the union's first member.
  which.task.tid = tid;
  bpf_iter_attach_opts options;
  clear_options(options);
  options.link_info = &which;
  options.link_info_len = sizeof(which);
  const Link link(bpf_program__attach_iter(program, &options));
  if (!link) return fail_errno("cannot attach an iterator over the tasks");
  const Fd output(bpf_iter_create(bpf_link__fd(link.get())));
  if (!output) return fail_errno("cannot iterate over the tasks");
  return read_all(output.get(), SIZE_MAX);
}

}  // namespace wick
