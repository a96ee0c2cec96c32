#include "daemon/kernel/lock_up.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/fd.h"
#include "daemon/kernel/programs.h"

namespace wick {
namespace {

constexpr uint64_t kTrialReads = 16;

using Version = std::array<unsigned, 3>;

Version parse_version(const std::string& text) {
  Version version{};
  size_t part = 0;
  for (const absl::string_view number : absl::StrSplit(text, absl::ByAnyChar(".-+_~ "))) {
    if (part == version.size() || !absl::SimpleAtoi(number, &version[part++])) break;
  }
  return version;
}

// A high number proves the fix, though a low one proves nothing.
bool has_fixed_version(const KernelBuild& build) {
  // Debian's release says 6.1.0 for every patch level; its version string has the real one.
  constexpr std::string_view kDebian = "Debian ";
  const size_t debian = build.version.find(kDebian);
  const Version version = parse_version(
      debian == std::string::npos ? build.release : build.version.substr(debian + kDebian.size()));
  return version >= Version{6, 3, 10} || (version >= Version{6, 1, 36} && version < Version{6, 2, 0});
}

// It reads a word of this process into a map. One that can be mapped lies in vmalloc's memory, as the
// sampler's scratch space does.
Result<Fd> load_reader() {
  static const uint64_t kWord = 0;
  bpf_map_create_opts map_options;
  clear_options(map_options);
  map_options.map_flags = BPF_F_MMAPABLE;
  const Fd map(bpf_map_create(BPF_MAP_TYPE_ARRAY, nullptr, sizeof(uint32_t), sizeof(kWord), 1, &map_options));
  if (!map) return fail_errno("cannot make a BPF map");

  constexpr uint8_t kSetWide = BPF_LD | BPF_DW;  // To a constant. It takes two instructions.
  const auto address = reinterpret_cast<uint64_t>(&kWord);
  // return bpf_probe_read_user(the map's value, 8, &kWord);
  const auto code = std::to_array<bpf_insn>({{kSetWide, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, map.get()},
                                             {},
                                             {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, sizeof(kWord)},
                                             {kSetWide, BPF_REG_3, 0, 0, static_cast<int32_t>(address)},
                                             {0, 0, 0, 0, static_cast<int32_t>(address >> 32)},
                                             {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_user},
                                             {BPF_JMP | BPF_EXIT}});
  bpf_prog_load_opts options;
  clear_options(options);
  options.prog_flags = BPF_F_SLEEPABLE;
  Fd program(
      bpf_prog_load(BPF_PROG_TYPE_SYSCALL, nullptr, "Dual BSD/GPL", code.data(), code.size(), &options));
  if (!program) return fail_errno("cannot load a BPF program");
  return program;
}

// Of this thread. Empty if the kernel has no such function.
Result<Fd> count_calls(const char* function) {
  const std::optional<int64_t> type = read_number("/sys/bus/event_source/devices/kprobe/type");
  if (!type) return fail("it has no kprobes");
  perf_event_attr attributes{.type = static_cast<uint32_t>(*type), .size = sizeof(attributes)};
  attributes.kprobe_func = reinterpret_cast<uint64_t>(function);
  Fd event(static_cast<int>(::syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event && errno != ENOENT) return fail_errno(std::string("cannot put a kprobe on ") + function);
  return event;
}

Result<uint64_t> read_count(const Fd& event) {
  uint64_t count = 0;
  if (event && ::read(event.get(), &count, sizeof(count)) != sizeof(count))
    return fail_errno("cannot read a kprobe's count");
  return count;
}

}  // namespace

KernelBuild KernelBuild::running() {
  utsname system{};
  ::uname(&system);
  return {system.release, system.version, read_file("/proc/version", 1 << 12).value_or("")};
}

Result<UserCopyCalls> try_user_copies() {
  const Fd program = WICK_TRY(load_reader());
  const Fd copies = WICK_TRY(count_calls("copy_from_user_nofault"));
  const Fd lookups = WICK_TRY(count_calls("find_vmap_area"));
  // Making a kprobe may itself look something up.
  const uint64_t earlier = WICK_TRY(read_count(lookups));
  for (uint64_t i = 0; i < kTrialReads; ++i) {
    bpf_test_run_opts run;
    clear_options(run);
    if (bpf_prog_test_run_opts(program.get(), &run) != 0) return fail_errno("cannot run a BPF program");
  }
  const uint64_t later = WICK_TRY(read_count(lookups));
  return UserCopyCalls{WICK_TRY(read_count(copies)), later - earlier};
}

Result<> check_lock_up(const KernelBuild& build, const BtfTypes& types,
                       const std::function<Result<UserCopyCalls>()>& trial) {
  if (has_fixed_version(build) || std::getenv("WICK_ALLOW_UNSAFE_KERNEL") != nullptr) return {};
  const bool is_hardened = types.has_function("__check_object_size");
  if (!is_hardened && types.has_function("copy_from_user_nofault")) return {};

  const auto unknown = [&](const std::string& reason, int code = 0) {
    return fail("Linux " + build.release +
                    " may lock up when a profiler reads a stack, and that cannot be checked: " + reason,
                "boot 6.1.36, 6.3.10 or later; if your vendor has backported the fix, set "
                "WICK_ALLOW_UNSAFE_KERNEL=1",
                code);
  };
  const Result<UserCopyCalls> calls = trial();
  if (!calls) return unknown(calls.error().message, calls.error().code);
  if (calls->copies < kTrialReads) return unknown("kprobes do not see the reads");
  // An interrupt during the trial could add a lookup, but not one for each read.
  if (calls->lookups >= kTrialReads) {
    return fail("Linux " + build.release + " can lock up when a profiler reads a stack",
                "boot 6.1.36, 6.3.10 or later, or a kernel with the commit \"mm: Fix "
                "copy_from_user_nofault()\"; to run at that risk, set WICK_ALLOW_UNSAFE_KERNEL=1");
  }
  // Only clang can inline a function of the kernel into another file, where a kprobe would miss it.
  if (build.banner.find("clang") != std::string::npos) return unknown("it was built with clang");
  return {};
}

}  // namespace wick
