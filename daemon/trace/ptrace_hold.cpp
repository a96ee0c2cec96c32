#include "daemon/trace/ptrace_hold.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>

namespace wick {
namespace {

constexpr int kMostStops = 256;
constexpr int kSystemCallStop = SIGTRAP | 0x80;
constexpr int64_t kFirstRestartCode = 512;

struct Stop {
  pid_t tid;
  int event;
  int signal;

  [[nodiscard]] bool is_for_job_control() const { return event == PTRACE_EVENT_STOP && signal != SIGTRAP; }
  [[nodiscard]] int signal_to_pass() const { return event == 0 && signal != kSystemCallStop ? signal : 0; }
};

void resume(__ptrace_request how, const Stop& stop) {
  ::ptrace(how, stop.tid, nullptr, long{stop.signal_to_pass()});
}

// Of any tracee of this thread, if `tid` is 0. Nothing if it has ended. The stop is only looked at: that
// keeps its signal should Wick be killed now, and leaves an exit status for the real parent.
std::optional<Stop> wait_for_stop(pid_t tid) {
  siginfo_t info{};
  const int flags = WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD;
  if (TEMP_FAILURE_RETRY(::waitid(tid == 0 ? P_ALL : P_PID, tid, &info, flags)) != 0 ||
      info.si_code != CLD_TRAPPED)
    return std::nullopt;
  return Stop{info.si_pid, info.si_status >> 8, info.si_status & 0xff};
}

// With `op` PTRACE_SYSCALL_INFO_NONE for any other stop.
__ptrace_syscall_info system_call_at(const Stop& stop) {
  __ptrace_syscall_info call{};
  if (stop.signal == kSystemCallStop) ::ptrace(PTRACE_GET_SYSCALL_INFO, stop.tid, sizeof(call), &call);
  return call;
}

bool is_spawn(uint64_t number) {
#ifdef SYS_vfork
  if (number == SYS_vfork || number == SYS_fork) return true;
#endif
  return number == SYS_clone || number == SYS_clone3 || number == SYS_execve || number == SYS_execveat;
}

// Whether libc is still on its way to a fork or an exec, after this stop in a system call.
bool leads_to_spawn(const __ptrace_syscall_info& call, uint64_t number) {
  if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
    return is_spawn(number) || number == SYS_rt_sigprocmask || number == SYS_rt_sigreturn ||
           number == SYS_mmap || number == SYS_prlimit64 || number == SYS_futex;
  }
  const bool tries_clone = number == SYS_clone3 && (call.exit.rval == -ENOSYS || call.exit.rval == -EPERM);
  return !is_spawn(number) || tries_clone || call.exit.rval <= -kFirstRestartCode;
}

// A child of vfork has its parent's memory, and needs probes only after its exec. A debugger's child is let
// go just before it asks to be traced.
void hold_child(const PtraceHold& hold, pid_t child, bool shares_memory) {
  while (const std::optional<Stop> stop = wait_for_stop(child)) {
    const __ptrace_syscall_info call = system_call_at(*stop);
    const bool is_ready = !shares_memory || stop->event == PTRACE_EVENT_EXEC;
    if (is_ready) hold.attach_probes(child);
    if (is_ready || stop->is_for_job_control() ||
        (call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == SYS_ptrace))
      return resume(PTRACE_DETACH, *stop);
    resume(PTRACE_SYSCALL, *stop);
  }
}

void hold_spawn(const PtraceHold& hold) {
  uint64_t number = 0;
  for (int stops = 0; stops < kMostStops; ++stops) {
    // An exec gives the thread the process's id, and a new child may stop before its parent does.
    std::optional<Stop> stop = wait_for_stop(0);
    if (stop && stop->tid != hold.tid && stop->tid != hold.pid) stop = wait_for_stop(hold.tid);
    if (!stop) return;
    if (stop->event == PTRACE_EVENT_FORK || stop->event == PTRACE_EVENT_VFORK) {
      unsigned long child = 0;
      ::ptrace(PTRACE_GETEVENTMSG, stop->tid, nullptr, &child);
      // At once, since even ignored signals reach a traced thread's process, and can wake its other threads.
      resume(PTRACE_DETACH, *stop);
      return hold_child(hold, static_cast<pid_t>(child), stop->event == PTRACE_EVENT_VFORK);
    }
    if (stop->event == PTRACE_EVENT_EXEC) hold.attach_probes(hold.pid);
    const __ptrace_syscall_info call = system_call_at(*stop);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) number = call.entry.nr;
    const bool has_given_up = call.op != PTRACE_SYSCALL_INFO_NONE && !leads_to_spawn(call, number);
    if (has_given_up || stop->event == PTRACE_EVENT_EXEC || stop->is_for_job_control())
      return resume(PTRACE_DETACH, *stop);
    resume(PTRACE_SYSCALL, *stop);
  }
}

}  // namespace

bool hold_until_probed(const PtraceHold& hold) {
  const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
  if (::ptrace(PTRACE_SEIZE, hold.tid, nullptr, options) != 0) return false;
  ::ptrace(PTRACE_INTERRUPT, hold.tid, nullptr, nullptr);
  hold.release();
  if (hold.is_spawning) {
    hold_spawn(hold);
  } else if (const std::optional<Stop> stop = wait_for_stop(hold.tid)) {
    hold.attach_probes(hold.pid);
    resume(PTRACE_DETACH, *stop);
  }
  return true;
}

}  // namespace wick
