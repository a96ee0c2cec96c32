#include "daemon/trace/escort.h"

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

// Tells when a fork or an exec has returned without its event, as one does that fails.
class SpawnWatch {
 public:
  bool is_over(const Stop& stop) {
    __ptrace_syscall_info info{};
    if (stop.signal != kSystemCallStop ||
        ::ptrace(PTRACE_GET_SYSCALL_INFO, stop.tid, sizeof(info), &info) <= 0)
      return false;
    if (info.op != PTRACE_SYSCALL_INFO_ENTRY) return is_inside_ && info.exit.rval > -kFirstRestartCode;
    const uint64_t number = info.entry.nr;
    // Where clone3 is forbidden, clone follows.
    is_inside_ = number == SYS_clone || number == SYS_execve || number == SYS_execveat;
#ifdef SYS_vfork
    is_inside_ |= number == SYS_vfork || number == SYS_fork;
#endif
    return false;
  }

 private:
  bool is_inside_ = false;
};

// A child of vfork has its parent's memory, and needs probes only after its exec.
void escort_child(const Escort& escort, const Stop& parent) {
  unsigned long child = 0;
  ::ptrace(PTRACE_GETEVENTMSG, parent.tid, nullptr, &child);
  resume(PTRACE_DETACH, parent);
  while (const std::optional<Stop> stop = wait_for_stop(static_cast<pid_t>(child))) {
    const bool is_job_stop = stop->event == PTRACE_EVENT_STOP && stop->signal != SIGTRAP;
    if (parent.event == PTRACE_EVENT_FORK || stop->event == PTRACE_EVENT_EXEC || is_job_stop) {
      escort.probe(stop->tid);
      resume(PTRACE_DETACH, *stop);
      return;
    }
    resume(PTRACE_CONT, *stop);
  }
}

void escort_spawn(const Escort& escort) {
  SpawnWatch watch;
  for (int stops = 0; stops < kMostStops; ++stops) {
    // An exec gives the thread the process's id, and a new child may stop before its parent does.
    std::optional<Stop> stop = wait_for_stop(0);
    if (stop && stop->tid != escort.tid && stop->tid != escort.pid) stop = wait_for_stop(escort.tid);
    if (!stop) return;
    if (stop->event == PTRACE_EVENT_FORK || stop->event == PTRACE_EVENT_VFORK)
      return escort_child(escort, *stop);
    if (stop->event == PTRACE_EVENT_EXEC) escort.probe(escort.pid);
    const bool is_job_stop = stop->event == PTRACE_EVENT_STOP && stop->signal != SIGTRAP;
    if (stop->event == PTRACE_EVENT_EXEC || is_job_stop || watch.is_over(*stop))
      return resume(PTRACE_DETACH, *stop);
    resume(PTRACE_SYSCALL, *stop);
  }
}

}  // namespace

bool run_escort(const Escort& escort) {
  const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
  if (::ptrace(PTRACE_SEIZE, escort.tid, nullptr, options) != 0) return false;
  ::ptrace(PTRACE_INTERRUPT, escort.tid, nullptr, nullptr);
  escort.release();
  if (escort.is_spawning) {
    escort_spawn(escort);
  } else if (const std::optional<Stop> stop = wait_for_stop(escort.tid)) {
    escort.probe(escort.pid);
    resume(PTRACE_DETACH, *stop);
  }
  return true;
}

}  // namespace wick
