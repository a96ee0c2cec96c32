#include "symbolizer/worker/sandbox.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <vector>

#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

Result<> set_limits(size_t memory_limit) {
  // RLIMIT_DATA counts the heap but not mapped files, which can be gigabytes of which little is read.
  const std::array<std::pair<int, rlim_t>, 6> limits = {{{RLIMIT_DATA, memory_limit},
                                                         {RLIMIT_NOFILE, 1024},
                                                         {RLIMIT_CORE, 0},
                                                         {RLIMIT_FSIZE, 0},
                                                         {RLIMIT_MEMLOCK, 0},
                                                         {RLIMIT_NPROC, 0}}};
  for (const auto& [resource, wanted] : limits) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, wanted);
    if (::setrlimit(resource, &limit) != 0) return fail_errno("cannot set a resource limit");
  }
  return {};
}

// Without CAP_SETGID or CAP_SETUID it keeps that id, as `wick doctor` reports, and the filter alone confines
// it.
Result<> become_nobody() {
  if (::getuid() != 0 && ::geteuid() != 0) return {};
  if ((::setgroups(0, nullptr) != 0 || ::setresgid(kNobody, kNobody, kNobody) != 0) && errno != EPERM)
    return fail_errno("cannot join the group of nobody");
  if (::setresuid(kNobody, kNobody, kNobody) != 0 && errno != EPERM)
    return fail_errno("cannot become the user nobody");
  return {};
}

Result<> die_with(int lifeline) {
  if (::fcntl(lifeline, F_SETOWN, ::getpid()) != 0 || ::fcntl(lifeline, F_SETSIG, SIGKILL) != 0 ||
      ::fcntl(lifeline, F_SETFL, O_ASYNC) != 0) {
    return fail_errno("cannot watch the daemon");
  }
  pollfd watched{.fd = lifeline};
  if (::poll(&watched, 1, 0) > 0) return fail("the daemon has gone");
  return {};
}

struct Allowed {
  int call = 0;
  std::vector<scmp_arg_cmp> conditions;
};

std::vector<Allowed> allowed_calls(int socket) {
  const scmp_arg_cmp on_socket{0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(socket)};
  const scmp_arg_cmp not_executable{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0};
  // These two kinds of mapping escape RLIMIT_DATA.
  const scmp_arg_cmp counted{3, SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN, 0};
  return {
      {SCMP_SYS(recvmsg), {on_socket}},
      {SCMP_SYS(recvmsg), {{2, SCMP_CMP_EQ, kUnparkFlags}}},
      {SCMP_SYS(sendto), {on_socket}},
      {SCMP_SYS(poll)},
      {SCMP_SYS(ppoll)},
      {SCMP_SYS(read)},
      {SCMP_SYS(pread64)},
      {SCMP_SYS(close)},
      {SCMP_SYS(fstat)},
      {SCMP_SYS(newfstatat), {{3, SCMP_CMP_EQ, AT_EMPTY_PATH}}},  // glibc's fstat().
      {SCMP_SYS(fcntl), {{1, SCMP_CMP_EQ, F_GETFD}}},             // libelf.
      {SCMP_SYS(mmap), {not_executable, counted}},
      {SCMP_SYS(mprotect), {not_executable}},
      {SCMP_SYS(madvise), {{2, SCMP_CMP_EQ, MADV_DONTNEED}}},
      {SCMP_SYS(munmap)},
      {SCMP_SYS(mremap)},
      {SCMP_SYS(brk)},
      {SCMP_SYS(futex)},
      {SCMP_SYS(getrandom)},
      {SCMP_SYS(sysinfo)},  // glibc's qsort().
      {SCMP_SYS(clock_gettime)},
      {SCMP_SYS(prlimit64), {{0, SCMP_CMP_EQ, 0}, {1, SCMP_CMP_EQ, RLIMIT_DATA}}},
      {SCMP_SYS(rt_sigreturn)},
      {SCMP_SYS(restart_syscall)},
      {SCMP_SYS(exit)},
      {SCMP_SYS(exit_group)},
  };
}

Result<> filter_system_calls(int socket) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                                 seccomp_release);
  if (!filter) return fail("cannot create a seccomp filter");
  for (const auto& [call, conditions] : allowed_calls(socket)) {
    const int error =
        seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call, conditions.size(), conditions.data());
    if (error != 0) return fail_errno("cannot build the seccomp filter", {}, -error);
  }
  if (const int error = seccomp_load(filter.get()); error != 0) {
    return fail_errno("cannot load the seccomp filter", "use a kernel built with CONFIG_SECCOMP_FILTER",
                      -error);
  }
  return {};
}

}  // namespace

void limit_heap(size_t bytes) {
  rlimit limit{};
  ::getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, bytes);
  ::setrlimit(RLIMIT_DATA, &limit);
}

Result<> enter_sandbox(int socket, int lifeline, size_t memory_limit) {
  WICK_CHECK(become_nobody());
  WICK_CHECK(drop_capabilities());
  WICK_CHECK(set_limits(memory_limit));
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::prctl(PR_SET_DUMPABLE, 0) != 0 ||
      ::chdir("/") != 0) {
    return fail_errno("cannot confine the process");
  }
  WICK_CHECK(die_with(lifeline));
  return filter_system_calls(socket);
}

}  // namespace wick
