#include "daemon/events/open.h"

#include <fmt/core.h>
#include <linux/hw_breakpoint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include "daemon/events/catalog.h"

namespace wick {
namespace {

constexpr pid_t kThisThread = 0;
constexpr pid_t kEveryTask = -1;
constexpr int kAnyCpu = -1;

// On failure the error holds only its code.
Result<Fd> try_open(perf_event_attr attributes, pid_t task, int cpu) {
  Fd fd(static_cast<int>(::syscall(SYS_perf_event_open, &attributes, task, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!fd) return Failure(Error{.code = errno == EPERM ? EACCES : errno});
  return fd;
}

// Drivers also answer ENODEV for what they do not support, so ask with an event that every CPU has.
bool is_offline(int cpu) {
  const Result<Fd> dummy =
      try_open(event_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), kEveryTask, cpu);
  return !dummy && dummy.error().code == ENODEV;
}

Failure explain(const Event& event, bool samples, int code) {
  const std::string action = fmt::format("cannot {} {}", samples ? "sample on" : "count", event.name);
  const auto missing = [&action](std::string_view cause, std::string fix) {
    return fail(fmt::format("{}: {}", action, cause), std::move(fix), EOPNOTSUPP);
  };
  const bool is_software = event.attributes.type == PERF_TYPE_SOFTWARE;
  if (!is_software && !has_pmu()) {
    return missing(kNoPmu,
                   "choose a software event from `wick events`, or use a machine that exposes its PMU");
  }
  switch (code) {
    case EACCES:
      return fail_errno(action, "run as root, and allow perf_event_open in any seccomp profile", code);
    case EMFILE:
      return fail_errno(action, "ask for fewer events, or raise the limit on open files", code);
    case EBUSY:
      return fail_errno(action, "stop the program that has the PMU to itself", code);
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case EINVAL:
    case EOPNOTSUPP:
      if (samples && try_open(event.attributes, kThisThread, kAnyCpu))
        return missing("this machine can count it, but cannot interrupt on it", "use it as a counter");
      return missing(is_software ? "this kernel does not have it" : "this machine's PMU does not have it",
                     "choose an event that `wick events` lists");
    default:
      return fail_errno(action, {}, code);
  }
}

}  // namespace

// x86 calls its PMU "cpu". Where there can be several kinds of core, each kind's PMU lists its `cpus`.
bool has_pmu() {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::directory_iterator device("/sys/bus/event_source/devices", error), end; device != end;
       device.increment(error)) {
    if (device->path().filename() == "cpu" || fs::exists(device->path() / "cpus", error)) return true;
  }
  // A container may lack /sys.
  perf_event_attr cycles = event_attributes(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
  cycles.exclude_kernel = 1;
  return try_open(cycles, kThisThread, kAnyCpu).has_value();
}

Result<Fd> open_event(const Event& event, int cpu, const std::vector<CoreKind>& kinds,
                      uint64_t sample_period) {
  perf_event_attr attributes = attributes_on(event, cpu, kinds);
  attributes.sample_period = sample_period;
  Result<Fd> fd = try_open(attributes, kEveryTask, cpu);
  if (fd) return fd;
  if (is_offline(cpu)) return fail(fmt::format("CPU {} is offline", cpu), {}, ENODEV);
  return explain(event, sample_period != 0, fd.error().code);
}

Result<Fd> open_on_this_thread(const Event& event) {
  perf_event_attr attributes = event.attributes;
  Result<Fd> fd = try_open(attributes, kThisThread, kAnyCpu);
  if (!fd && fd.error().code == EACCES) {
    attributes.exclude_kernel = 1;
    fd = try_open(attributes, kThisThread, kAnyCpu);
  }
  if (fd) return fd;
  return explain(event, false, fd.error().code);
}

Result<Fd> open_watchpoint(pid_t thread, uint64_t address) {
  perf_event_attr attributes = event_attributes(PERF_TYPE_BREAKPOINT, 0);
  attributes.bp_type = HW_BREAKPOINT_W;
  attributes.bp_addr = address;
  attributes.bp_len = HW_BREAKPOINT_LEN_1;  // A string instruction hits once for each byte.
  attributes.sample_period = 1;
  attributes.disabled = attributes.exclude_kernel = 1;
  return try_open(attributes, thread, kAnyCpu);
}

}  // namespace wick
