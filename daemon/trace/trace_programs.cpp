#include "daemon/trace/trace_programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <link.h>
#include <linux/perf_event.h>
#include <spdlog/spdlog.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <fstream>

#include "base/detached.h"
#include "bpf/skeleton.h"
#include "daemon/kernel/perf_events.h"
#include "daemon/kernel/records.h"
#include "daemon/kernel/refusal.h"
#include "symbolizer/locate/foreign_files.h"

// Each begins with an instruction that the kernel emulates, or with one that it steps. Each is timed alone:
// on a busy machine a difference of two times can be below 0, and then no budget would end a trace.
#ifdef __aarch64__
asm(".text\nwick_emulated: ret\nwick_stepped: mov x0, x0\nret");
#else
asm(".text\nwick_emulated: push %rbx\npop %rbx\nret\nwick_stepped: ret");
#endif
extern "C" __attribute__((visibility("hidden"))) void wick_emulated();
extern "C" __attribute__((visibility("hidden"))) void wick_stepped();

namespace wick {
namespace {

// BPF_TRACE_UPROBE_MULTI and its part of bpf_attr, which Debian 12's headers lack.
constexpr uint32_t kManyUprobes = 48;
struct ManyUprobes {
  uint32_t program;
  uint32_t target;
  uint32_t type;
  uint32_t link_flags;
  const char* path;
  const uint64_t* offsets;
  const uint64_t* counter_offsets;
  const uint64_t* cookies;
  uint32_t count;
  uint32_t flags;
  uint64_t pid;
};

// One link for many probes came with Linux 6.6, but missed all threads but the first until 6.10. The same fix
// made it refuse a negative pid, and do so before it finds that the path is not a regular file.
bool kernel_has_multi_uprobes() {
  const auto code = std::to_array<bpf_insn>({{BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0}, {BPF_JMP | BPF_EXIT}});
  bpf_prog_load_opts options;
  clear_options(options);
  options.expected_attach_type = static_cast<bpf_attach_type>(kManyUprobes);
  const Fd program(
      bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "Dual BSD/GPL", code.data(), code.size(), &options));
  const auto error_with = [&](pid_t pid) {
    const uint64_t offset = 0;
    const ManyUprobes attributes{.program = static_cast<uint32_t>(program.get()),
                                 .type = kManyUprobes,
                                 .path = "/",
                                 .offsets = &offset,
                                 .count = 1,
                                 .pid = static_cast<uint32_t>(pid)};
    const Fd link(static_cast<int>(::syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes))));
    return link ? 0 : errno;
  };
  return program && error_with(0) == EBADF && error_with(-1) == EINVAL;
}

Result<Fd> attach_one(int program, const char* path, uint64_t offset, uint64_t cookie, pid_t pid) {
  perf_event_attr attributes{.size = sizeof(attributes)};
  std::ifstream("/sys/bus/event_source/devices/uprobe/type") >> attributes.type;
  if (attributes.type == 0)
    return fail("this kernel has no uprobes", "use one built with CONFIG_UPROBE_EVENTS");
  attributes.uprobe_path = reinterpret_cast<uint64_t>(path);
  attributes.probe_offset = offset;
  const Fd event(
      static_cast<int>(::syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return fail_errno("cannot make a uprobe");
  Fd link = attach_to_event(program, event, cookie);
  if (!link) return fail_errno("cannot attach to a uprobe");
  return link;
}

uint32_t offset_in_own_file(void (*function)()) {
  auto place = reinterpret_cast<uintptr_t>(function);
  ::dl_iterate_phdr(
      [](dl_phdr_info* program, size_t, void* result) {
        uintptr_t& address = *static_cast<uintptr_t*>(result);
        for (const Elf64_Phdr& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
          const uintptr_t within = address - program->dlpi_addr - segment.p_vaddr;
          if (segment.p_type != PT_LOAD || within >= segment.p_filesz) continue;
          address = segment.p_offset + within;
          break;
        }
        return 1;
      },
      &place);
  return place;
}

std::chrono::nanoseconds time_of_call(void (*function)()) {
  constexpr int kCalls = 32;
  std::array<std::chrono::nanoseconds, 15> times{};
  for (std::chrono::nanoseconds& time : times) {
    const auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) function();
    time = (std::chrono::steady_clock::now() - began) / kCalls;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

Result<std::unique_ptr<TracePrograms>> TracePrograms::load(const Programs& programs,
                                                           const TraceRequest& request) {
  Skeleton skeleton = WICK_TRY(programs.open_for_trace());
  const auto& all = skeleton->progs;
  const bool has_multi_uprobes = kernel_has_multi_uprobes();
  for (bpf_program* program : {all.trace_probe, all.trace_hold, all.trace_list_code})
    bpf_program__set_autoload(program, request.heap || request.mpi);
  for (bpf_program* program : {all.trace_system_call, all.trace_system_return})
    bpf_program__set_autoload(program, request.locks.has_value());
  for (bpf_program* program : {all.trace_probe, all.trace_hold}) {
    if (has_multi_uprobes)
      bpf_program__set_expected_attach_type(program, static_cast<bpf_attach_type>(kManyUprobes));
  }
  WICK_CHECK(load_or_explain("the programs for tracing", [&] { return bpf_object__load(skeleton->obj); }));
  wick_trace& shared = programs.skeleton().bss->trace;
  shared = {.flags = (request.heap ? __u32{WICK_TRACE_HEAP} : 0) |
                     (request.locks ? __u32{WICK_TRACE_LOCKS} : 0) |
                     (request.mpi ? __u32{WICK_TRACE_MPI} : 0),
            .own_pid = static_cast<__u32>(::getpid()),
            .lock_threshold = static_cast<__u64>(request.locks.value_or(kUsualLockThreshold).count())};
  std::ranges::transform(traced_functions(), shared.functions, &TracedFunction::meaning);
  return std::unique_ptr<TracePrograms>(new TracePrograms(std::move(skeleton), shared, has_multi_uprobes));
}

Result<std::vector<pid_t>> TracePrograms::follow(const TraceRequest& request) {
  const auto& all = skeleton_->progs;
  for (const bpf_program* hook :
       {all.trace_exit, all.trace_exec, all.trace_fork, all.trace_system_return, all.trace_system_call}) {
    if (bpf_program__autoload(hook)) hooks_.push_back(WICK_TRY(wick::attach(hook)));
  }
  std::vector<pid_t> named = request.pids;
  named.push_back(::getpid());
  for (const pid_t pid : named) {
    if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.named_pids), &pid, &pid, BPF_ANY) != 0)
      return fail_errno("cannot store the pids to trace", "name fewer");
  }
  // The second scan finds a child that was forked just before the first scan reached its parent.
  std::string bytes = WICK_TRY(iterate(all.trace_adopt));
  bytes += WICK_TRY(iterate(all.trace_adopt));
  std::string_view output = bytes;
  return take_many<pid_t>(output);
}

void TracePrograms::stop_following() {
  hooks_.clear();
  clear_map(skeleton_->maps.traced_processes);
}

bool TracePrograms::is_followed(pid_t pid) const {
  wick_traced_process process{};
  return bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.traced_processes), &pid, &process) == 0;
}

bool TracePrograms::choose(Attachment attachment) const {
  const int map = bpf_map__fd(skeleton_->maps.traced_processes);
  wick_traced_process process{};
  if (bpf_map_lookup_elem(map, &attachment.pid, &process) != 0) return false;
  if (std::exchange(process.attachment, attachment.number) == attachment.number) return true;
  return bpf_map_update_elem(map, &attachment.pid, &process, BPF_EXIST) == 0;
}

Result<> TracePrograms::attach(const Fd& file, const ProbePlan& plan, Attachment attachment,
                               std::vector<Fd>& links) const {
  WICK_CHECK(attach(skeleton_->progs.trace_hold, file, plan.holds, attachment, links));
  return attach(skeleton_->progs.trace_probe, file, plan.probes, attachment, links);
}

Result<> TracePrograms::attach(const bpf_program* program, const Fd& file, std::span<const Probe> probes,
                               Attachment attachment, std::vector<Fd>& links) const {
  const auto path = link_to(file);
  const int fd = bpf_program__fd(program);
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> cookies;
  for (const Probe& probe : probes) {
    offsets.push_back(probe.offset);
    cookies.push_back(uint64_t{attachment.number} << 32 | probe.cookie);
    if (!has_multi_uprobes_)
      links.push_back(WICK_TRY(attach_one(fd, path.data(), probe.offset, cookies.back(), attachment.pid)));
  }
  if (!has_multi_uprobes_ || probes.empty()) return {};
  const ManyUprobes attributes{.program = static_cast<uint32_t>(fd),
                               .type = kManyUprobes,
                               .path = path.data(),
                               .offsets = offsets.data(),
                               .cookies = cookies.data(),
                               .count = static_cast<uint32_t>(probes.size()),
                               .pid = static_cast<uint32_t>(attachment.pid)};
  Fd link(static_cast<int>(::syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes))));
  if (!link) return fail_errno("cannot attach uprobes");
  links.push_back(std::move(link));
  return {};
}

bool TracePrograms::is_held(pid_t tid) const {
  uint64_t deadline = 0;
  return bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.traced_holds), &tid, &deadline) == 0;
}

void TracePrograms::release(pid_t tid) const {
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.traced_holds), &tid);
}

void TracePrograms::scan_blocks(const std::function<bool(uint32_t program, const wick_block&)>& take) const {
  const int map = bpf_map__fd(skeleton_->maps.traced_blocks);
  const Result<> read = for_each_entry<wick_block_key, wick_block>(
      map, bpf_map_lookup_batch, [&](const auto& key, const auto& block) {
        if (take(key.program, block) && shared_.flags != 0 && bpf_map_delete_elem(map, &key) == 0)
          --std::atomic_ref(shared_.blocks_alive);
      });
  if (!read) spdlog::error("the live heap is incomplete: {}", read.error().text());
}

Result<std::array<std::chrono::nanoseconds, 2>> TracePrograms::measure_hits() const {
  const Attachment own{::getpid(), UINT32_MAX};
  const Fd file = WICK_TRY(open_file("/proc/self/exe", O_PATH));
  const std::vector<Probe> probes{{offset_in_own_file(wick_emulated)}, {offset_in_own_file(wick_stepped)}};
  std::vector<Fd> links;
  WICK_CHECK(attach(skeleton_->progs.trace_probe, file, probes, own, links));
  const int map = bpf_map__fd(skeleton_->maps.traced_processes);
  const wick_traced_process process{own.number};
  bpf_map_update_elem(map, &own.pid, &process, BPF_ANY);
  const std::array times{time_of_call(wick_emulated), time_of_call(wick_stepped)};
  bpf_map_delete_elem(map, &own.pid);
  std::ranges::fill(shared_.tallies, wick_trace_tally{});
  remove_in_background(std::move(links));
  return times;
}

void remove_in_background(std::vector<Fd> links) {
  constexpr size_t kMostThreads = 4;  // Their waits overlap.
  std::vector<std::vector<Fd>> shares(std::min(links.size(), kMostThreads));
  for (size_t i = 0; i < links.size(); ++i) shares[i % shares.size()].push_back(std::move(links[i]));
  for (std::vector<Fd>& share : shares) run_detached([share = std::move(share)] {});
}

}  // namespace wick
