#include "profile/import/perf_data.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "base/fd.h"
#include "base/text.h"
#include "profile/import/import_builder.h"
#include "profile/import/import_limits.h"
#include "profile/import/perf_script.h"

namespace wick {
namespace {

// perf refuses a field that the recording lacks, as the time after --per-thread. Its own choice always works,
// but has no period or address for a tracepoint.
constexpr std::array kFieldChoices{"comm,pid,tid,time,period,event,ip,sym,dso", "+pid"};

constexpr int kPerfFailed = ENOEXEC;
constexpr int kInputFd = STDERR_FILENO + 1;

struct PerfInput {
  std::string path;
  size_t bytes = 0;
  Fd file;  // If there is one, perf gets it as kInputFd.
};

Result<pid_t> start_perf(const PerfInput& input, const char* fields, const Fd& output, const Fd& errors) {
  std::vector<std::string> words{"perf",
                                 "script",
                                 "--header",
                                 "--show-lost-events",
                                 "--show-mmap-events",
                                 "--show-task-events",
                                 "--fields",
                                 fields,
                                 "--input",
                                 input.path};
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  if (input.file) ::posix_spawn_file_actions_adddup2(&actions, input.file.get(), kInputFd);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t pid = 0;
  const int code = ::posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (code == 0) return pid;
  return fail_errno("it is a perf.data file, and perf cannot be run to read it",
                    "install perf (linux-perf on Debian, linux-tools on Ubuntu), or give the output of "
                    "`perf script -F +pid` from the host that recorded it",
                    code);
}

Result<> feed(const Fd& output, LineFeeder& lines) {
  std::string piece(size_t{64} << 10, '\0');
  for (size_t total = 0; total <= import_limits::kPerfTextBytes;) {
    const ssize_t size = ::read(output.get(), piece.data(), piece.size());
    if (size == 0) return {};
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return fail_errno("cannot read perf's output");
    WICK_CHECK(lines.take(std::string_view(piece).substr(0, size)));
    total += size;
  }
  return past_limit(import_limits::kPerfTextBytes, "bytes as text");
}

// The end of what perf said, where its reason is.
Failure explain(const Fd& errors, int status) {
  constexpr off_t kMostQuoted = 400;
  ::lseek(errors.get(), std::max<off_t>(0, ::lseek(errors.get(), 0, SEEK_END) - kMostQuoted), SEEK_SET);
  std::string said = read_all(errors.get(), kMostQuoted).value_or("");
  std::ranges::replace(said, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&said);
  if (WIFSIGNALED(status)) said = fmt::format("it died of signal {}", WTERMSIG(status));
  if (said.empty()) said = fmt::format("exit status {}", WEXITSTATUS(status));
  return fail("it is a perf.data file that `perf script` cannot read: " + printable(said),
              "run `perf script -F +pid` as the user and on the host that recorded it, and give its output",
              kPerfFailed);
}

Result<Profile> run_perf(const PerfInput& input, const char* fields) {
  const Fd errors = WICK_TRY(memory_file(""));
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  const Fd output(ends[0]);
  const pid_t pid = WICK_TRY(start_perf(input, fields, Fd(ends[1]), errors));

  LineFeeder lines(perf_script_parser(input.bytes));
  Result<> fed = feed(output, lines);
  if (!fed) ::kill(pid, SIGKILL);
  int status = 0;
  pid_t waited = 0;
  while ((waited = ::waitpid(pid, &status, 0)) < 0 && errno == EINTR) continue;
  if (waited < 0)
    return fail_errno("cannot learn whether perf succeeded", "do not start wick with SIGCHLD ignored");
  if (!fed) return fail("perf's output: " + fed.error().message, fed.error().fix, fed.error().code);
  if (status != 0) return explain(errors, status);
  Profile profile = WICK_TRY(lines.finish());
  // perf only warns of a file whose recording was killed, and then prints nothing.
  if (profile.samples.empty() && ::lseek(errors.get(), 0, SEEK_END) > 0) return explain(errors, status);
  return profile;
}

Result<Profile> import_perf(const PerfInput& input) {
  Result<Profile> profile = run_perf(input, kFieldChoices[0]);
  return profile || profile.error().code != kPerfFailed ? profile : run_perf(input, kFieldChoices[1]);
}

}  // namespace

Result<Profile> import_perf_file(const std::string& path) {
  // In perf, a path such as /dev/stdin would name another file.
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  const size_t bytes = error ? 0 : std::filesystem::file_size(real, error);
  if (error) return fail_errno("cannot give it to perf", "give a file that has a name", error.value());
  return import_perf({real, bytes});
}

Result<Profile> import_perf_bytes(std::string_view bytes) {
  return import_perf({fmt::format("/proc/self/fd/{}", kInputFd), bytes.size(), WICK_TRY(memory_file(bytes))});
}

}  // namespace wick
