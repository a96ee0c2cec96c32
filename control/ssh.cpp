#include "control/ssh.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/detached.h"
#include "base/text.h"

namespace wick {
namespace {

constexpr size_t kMostErrorBytes = size_t{16} << 20;
constexpr size_t kMostQuotedBytes = 600;
constexpr int kStatusWrongUsage = 2;
constexpr int kStatusNotFound = 127;
constexpr int kStatusOfSsh = 255;

std::vector<std::string> ssh_words(const DaemonAddress& address, const std::vector<std::string>& words) {
  std::string command = address.remote_wick;
  if (!address.socket.empty()) command += " --socket " + shell_word(address.socket);
  for (const std::string& word : words) command += " " + shell_word(word);
  // A config's forwardings and commands are meant for logins.
  std::vector<std::string> all{"ssh", "-T", "-oClearAllForwardings=yes", "-oRemoteCommand=none"};
  // Their prompts would mix, and one that is down would hold up the rest.
  if (address.is_among_others) all.insert(all.end(), {"-oBatchMode=yes", "-oConnectTimeout=10"});
  all.insert(all.end(), {"--", address.host, command});
  return all;
}

int wait_for(pid_t pid) {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  return WIFEXITED(status) ? WEXITSTATUS(status) : kStatusOfSsh;
}

}  // namespace

Result<RemoteWick> RemoteWick::start(const DaemonAddress& address, const std::vector<std::string>& words) {
  RemoteWick remote(address.host, WICK_TRY(memory_file("")));
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot make a socket");
  remote.stream.reset(ends[0]);
  const Fd theirs(ends[1]);

  std::vector<std::string> command = ssh_words(address, words);
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, remote.errors_.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int code = ::posix_spawnp(&remote.pid_, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code != 0)
    return fail(fail_errno("cannot run ssh", "", code).value().message, "install openssh-client");
  return remote;
}

RemoteWick::RemoteWick(RemoteWick&& other) noexcept
    : stream(std::move(other.stream)),
      host_(std::move(other.host_)),
      errors_(std::move(other.errors_)),
      pid_(std::exchange(other.pid_, 0)) {}

RemoteWick::~RemoteWick() {
  if (pid_ != 0) run_detached([pid = pid_] { wait_for(pid); });
}

int RemoteWick::wait() {
  stream.reset();
  return wait_for(std::exchange(pid_, 0));
}

Failure RemoteWick::explain(int status) const {
  ::lseek(errors_.get(), 0, SEEK_SET);
  std::string said = read_all(errors_.get(), kMostErrorBytes).value_or("");
  said.erase(0, said.size() - std::min(said.size(), kMostQuotedBytes));  // A banner comes first.
  absl::RemoveExtraAsciiWhitespace(&said);
  said = said.empty() ? fmt::format("exit status {}", status) : absl::StrReplaceAll(said, {{"\n", "; "}});
  const std::string host = printable(host_);
  if (status == kStatusOfSsh) {
    return fail(fmt::format("cannot reach {}: {}", host, printable(said)),
                fmt::format("make `ssh {} true` work; with several hosts, it must not prompt", host));
  }
  return fail(fmt::format("wick failed on {}: {}", host, printable(said)),
              status == kStatusNotFound     ? "install Wick there, or give its path in --remote-wick"
              : status == kStatusWrongUsage ? "upgrade Wick there"
                                            : "check --remote-wick");
}

}  // namespace wick
