#include "symbolizer/worker/worker_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "base/clock.h"
#include "base/detached.h"
#include "symbolizer/worker/resident_pages.h"

namespace wick {
namespace {

constexpr int kFirstUnusedFd = kWorkerLifeline + 1;

// Returns an errno. The worker gets nothing of the daemon's: no streams, environment or signal settings.
int spawn(const WorkerOptions& options, int socket, int lifeline, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, kWorkerSocket);
  posix_spawn_file_actions_adddup2(&actions, lifeline, kWorkerLifeline);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kFirstUnusedFd);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::array<std::string, 3> words = {"wick-worker", std::string(kWorkerArgument),
                                      std::to_string(options.memory_limit)};
  const std::array<char*, 4> argv = {words[0].data(), words[1].data(), words[2].data()};
  // The program may need this one variable to start at all.
  const char* libraries = ::secure_getenv("LD_LIBRARY_PATH");
  std::string variable = libraries == nullptr ? "" : std::string("LD_LIBRARY_PATH=") + libraries;
  const std::array<char*, 2> environment = {variable.empty() ? nullptr : variable.data()};

  const int error =
      posix_spawn(&pid, options.program.c_str(), &actions, &attributes, argv.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Out of the way of the numbers that the worker's descriptors are copied to.
Fd moved_up(const Fd& fd) { return Fd(::fcntl(fd.get(), F_DUPFD_CLOEXEC, kFirstUnusedFd)); }

Error describe_end(const siginfo_t& end) {
  const int status = end.si_status;
  if (end.si_code != CLD_EXITED) {
    const bool sent = status == SIGKILL || status == SIGTERM || status == SIGINT || status == SIGHUP;
    return {"was ended by signal " + std::to_string(status), {}, sent ? EINTR : 0};
  }
  if (status == kWorkerOutOfMemory) return {"ran out of memory", "raise budget.memory", ENOMEM};
  return {"exited with status " + std::to_string(status)};
}

}  // namespace

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start(const WorkerOptions& options) {
  const std::string failure = "cannot start " + options.program + " as the worker";
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno(failure);
  Fd socket(ends[0]);
  const Fd their_socket = moved_up(Fd(ends[1]));
  if (!their_socket || ::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno(failure);
  Fd lifeline(ends[1]);
  const Fd their_lifeline = moved_up(Fd(ends[0]));
  if (!their_lifeline) return fail_errno(failure);

  pid_t pid = 0;
  if (const int error = spawn(options, their_socket.get(), their_lifeline.get(), pid); error != 0) {
    return fail_errno(failure, {}, error);
  }
  std::unique_ptr<WorkerProcess> process(new WorkerProcess(pid, std::move(socket), std::move(lifeline)));
  process->pidfd_ = open_process(pid);
  if (!process->pidfd_) return fail_errno(failure);
  return process;
}

WorkerProcess::WorkerProcess(pid_t pid, Fd socket, Fd lifeline)
    : pid_(pid), channel_(std::move(socket)), lifeline_(std::move(lifeline)) {}

WorkerProcess::~WorkerProcess() {
  if (pid_ == 0) return;
  end();
  reap();
}

bool WorkerProcess::has_ended(std::chrono::milliseconds patience) const {
  pollfd watched{.fd = pidfd_.get(), .events = POLLIN};
  return TEMP_FAILURE_RETRY(::poll(&watched, 1, static_cast<int>(patience.count()))) > 0;
}

std::chrono::nanoseconds WorkerProcess::cpu() const {
  clockid_t clock = 0;
  return pid_ != 0 && ::clock_getcpuclockid(pid_, &clock) == 0 ? read_clock(clock) : final_cpu_;
}

size_t WorkerProcess::resident_bytes() const {
  const Result<Fd> statm = open_file("/proc/" + std::to_string(pid_) + "/statm");
  return statm ? read_resident(statm->get()).all : 0;
}

// "7170 (wick-worker) R 7168 7170 ...", with minor faults in the tenth field and major ones in the twelfth.
WorkerActivity WorkerProcess::activity() const {
  const std::string stat = read_file("/proc/" + std::to_string(pid_) + "/stat", 4096).value_or("");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  WorkerActivity activity{.cpu = cpu()};
  fields >> activity.state;
  int64_t value = 0;
  for (int field = 4; field <= 12 && fields >> value; ++field) {
    if (field == 10 || field == 12) activity.page_faults += value;
  }
  return activity;
}

void WorkerProcess::kill() const {
  ::syscall(SYS_pidfd_send_signal, pidfd_.get(), SIGKILL, nullptr, 0);
  channel_.shut_down();
}

void WorkerProcess::end() {
  kill();
  lifeline_.reset();  // Kills it also where the daemon lacks CAP_KILL.
  std::ignore = has_ended(std::chrono::seconds(1));
}

Error WorkerProcess::reap() {
  const bool ended = has_ended();
  final_cpu_ = cpu();
  const pid_t pid = std::exchange(pid_, 0);
  if (!ended) {
    // It waits on a stalled file system, perhaps for good.
    run_detached([pid] { ::waitpid(pid, nullptr, 0); });
    return {"is stuck in the kernel"};
  }
  siginfo_t end{};
  return ::waitid(P_PIDFD, pidfd_.get(), &end, WEXITED) == 0 ? describe_end(end) : Error{"has ended"};
}

}  // namespace wick
