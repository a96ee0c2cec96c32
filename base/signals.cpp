#include "base/signals.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <csignal>

namespace wick {

Result<Fd> watch_signals(EventLoop& loop, const std::vector<int>& signals,
                         std::function<void(const signalfd_siginfo&)> received) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  Fd fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!fd) return fail_errno("cannot watch signals");
  WICK_CHECK(loop.watch(fd.get(), EPOLLIN, [from = fd.get(), received = std::move(received)](uint32_t) {
    signalfd_siginfo info{};
    while (::read(from, &info, sizeof(info)) == sizeof(info)) received(info);
  }));
  return fd;
}

}  // namespace wick
