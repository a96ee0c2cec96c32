#include "cli/common/hosts.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "base/fd.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "control/ssh.h"

namespace wick {
namespace {

constexpr size_t kMostOutputBytes = size_t{256} << 20;
constexpr size_t kMostRemoteBytes = size_t{16} << 20;

// Commands print, so each runs in a process with outputs of its own.
struct Child {
  pid_t pid = 0;
  Fd output;
  Fd errors;
};

Result<Child> start_child(const Action& action) {
  Child child{.output = WICK_TRY(memory_file("")), .errors = WICK_TRY(memory_file(""))};
  child.pid = ::fork();
  if (child.pid < 0) return fail_errno("cannot start a process");
  if (child.pid > 0) return child;
  ::dup2(child.output.get(), STDOUT_FILENO);
  ::dup2(child.errors.get(), STDERR_FILENO);
  const Result<int> status = action();
  if (!status) print_error(status.error());
  ::_exit(status.value_or(1));
}

Result<std::string> read_back(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), kMostOutputBytes);
}

}  // namespace

Result<int> run_for_each_host(const Daemons& daemons, const std::vector<Action>& actions, bool json) {
  nlohmann::json hosts = nlohmann::json::object();
  std::deque<Child> running;
  bool has_failed = false;
  for (size_t done = 0; done < actions.size(); ++done, running.pop_front()) {
    while (running.size() < kHostsAtOnce && done + running.size() < actions.size())
      running.push_back(WICK_TRY(start_child(actions[done + running.size()])));
    int status = 0;
    TEMP_FAILURE_RETRY(::waitpid(running.front().pid, &status, 0));
    has_failed |= status != 0;
    const std::string output = WICK_TRY(read_back(running.front().output));
    std::string errors = WICK_TRY(read_back(running.front().errors));
    errors = std::string(absl::StripSuffix(absl::StripPrefix(errors, "wick: "), "\n"));

    const std::string& host = daemons[done].address().host;
    if (!json) WICK_CHECK(print("# " + printable(host) + "\n" + output));
    if (!errors.empty()) print_error({printable(host) + ": " + errors});
    if (json) hosts[host] = nlohmann::json::parse(output, nullptr, false);
    if (json && hosts[host].is_discarded()) hosts[host] = {{"error", errors}};
  }
  if (json) WICK_CHECK(print_json({{"hosts", hosts}}));
  return has_failed ? 1 : 0;
}

Result<int> run_remotely(const DaemonAddress& address, std::vector<std::string> words) {
  std::erase(words, "");
  RemoteWick remote = WICK_TRY(RemoteWick::start(address, words));
  ::shutdown(remote.stream.get(), SHUT_WR);
  const Result<std::string> output = read_all(remote.stream.get(), kMostRemoteBytes);
  const int status = remote.wait();
  if (!output || status > 1 || (status != 0 && output->empty())) return remote.explain(status);
  std::string text;
  for (const absl::string_view line : absl::StrSplit(absl::StripTrailingAsciiWhitespace(*output), '\n'))
    text += printable({line.data(), line.size()}) + "\n";
  WICK_CHECK(print(text));
  return status;
}

}  // namespace wick
