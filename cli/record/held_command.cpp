#include "cli/record/held_command.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"

namespace wick {

Result<HeldCommand> HeldCommand::fork(const std::vector<std::string>& command,
                                      const std::optional<Account>& user) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](auto& word) { return const_cast<char*>(word.c_str()); });

  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot fork");
  if (pid > 0) {
    std::ignore = std::signal(SIGCHLD, SIG_DFL);  // Inherited as ignored, it would discard the exit status.
    return HeldCommand(pid, std::move(ours), command[0]);
  }
  ours.reset();
  if (char go = 0; ::read(theirs.get(), &go, 1) == 1) {
    if (!user || become(*user)) ::execvp(argv[0], argv.data());
    const int error = errno;
    ::send(theirs.get(), &error, sizeof(error), MSG_NOSIGNAL);
  }
  ::_exit(127);
}

void HeldCommand::release() { ::send(channel_.get(), "", 1, MSG_NOSIGNAL); }

Result<> HeldCommand::check_started() const {
  int error = 0;
  if (::recv(channel_.get(), &error, sizeof(error), MSG_DONTWAIT) != sizeof(error)) return {};
  const bool is_refused = error == EACCES || error == EPERM;
  return fail_errno("cannot run " + printable(name_),
                    is_refused ? "check that its user may run it" : "check its name, or give its path",
                    error);
}

int HeldCommand::wait() const {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace wick
