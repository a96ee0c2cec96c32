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
#include <functional>
#include <map>

#include "base/fd.h"
#include "base/text.h"
#include "profile/import/import_builder.h"
#include "profile/import/import_limits.h"
#include "profile/import/perf_script.h"

namespace wick {
namespace {

// perf refuses a field that the recording lacks, as the CPU without -a or the time after --per-thread. Its
// own choice always works, but has no period or address for a tracepoint.
constexpr std::array kFieldChoices{"comm,pid,tid,cpu,time,period,event,ip,sym,dso",
                                   "comm,pid,tid,time,period,event,ip,sym,dso", "+pid"};

constexpr const char* kLostBuildIds = "build_ids";
constexpr int kPerfFailed = ENOEXEC;
constexpr int kInputFd = STDERR_FILENO + 1;

struct PerfInput {
  std::string path;
  size_t bytes = 0;
  Fd file;  // If there is one, perf gets it as kInputFd.
};

using Words = std::vector<std::string>;
using TakeOutput = std::function<Result<>(std::string_view)>;

Result<pid_t> start_perf(const PerfInput& input, Words words, const Fd& output, const Fd& errors) {
  words.insert(words.end(), {"--input", input.path});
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

Result<> feed(const Fd& output, const TakeOutput& take) {
  std::string piece(size_t{64} << 10, '\0');
  for (size_t total = 0; total <= import_limits::kPerfTextBytes;) {
    const ssize_t size = ::read(output.get(), piece.data(), piece.size());
    if (size == 0) return {};
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return fail_errno("cannot read perf's output");
    WICK_CHECK(take(std::string_view(piece).substr(0, size)));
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

Result<> run_perf(const PerfInput& input, const Words& words, const Fd& errors, const TakeOutput& take) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  const Fd output(ends[0]);
  const pid_t pid = WICK_TRY(start_perf(input, words, Fd(ends[1]), errors));

  Result<> fed = feed(output, take);
  if (!fed) ::kill(pid, SIGKILL);
  int status = 0;
  pid_t waited = 0;
  while ((waited = ::waitpid(pid, &status, 0)) < 0 && errno == EINTR) continue;
  if (waited < 0)
    return fail_errno("cannot learn whether perf succeeded", "do not start wick with SIGCHLD ignored");
  if (!fed) return fail("perf's output: " + fed.error().message, fed.error().fix, fed.error().code);
  if (status != 0) return explain(errors, status);
  return {};
}

Result<Profile> run_script(const PerfInput& input, const char* fields) {
  const Fd errors = WICK_TRY(memory_file(""));
  const Words words{
      "perf",     "script", "--header", "--show-lost-events", "--show-mmap-events", "--show-task-events",
      "--fields", fields};
  LineFeeder lines(perf_script_parser(input.bytes));
  WICK_CHECK(run_perf(input, words, errors, std::bind_front(&LineFeeder::take, &lines)));
  Profile profile = WICK_TRY(lines.finish());
  // perf only warns of a file whose recording was killed, and then prints nothing.
  if (profile.samples.empty() && ::lseek(errors.get(), 0, SEEK_END) > 0) return explain(errors, 0);
  return profile;
}

Result<std::string> list_build_ids(const PerfInput& input) {
  const Fd errors = WICK_TRY(memory_file(""));
  std::string list;
  WICK_CHECK(run_perf(input, {"perf", "buildid-list"}, errors, [&list](std::string_view piece) -> Result<> {
    if ((list += piece).size() <= import_limits::kTextBytes) return {};
    return past_limit(import_limits::kTextBytes, "bytes of build ids");
  }));
  return list;
}

// Each line of `list` is "ID PATH". A path with two ids gets none, since a frame has only the path.
Profile with_build_ids(Profile profile, std::string_view list) {
  std::map<std::string_view, std::string_view> ids;
  for (std::string_view line : lines_of(list)) {
    const std::string_view id = take_word(line);
    if (line.empty() || !std::ranges::all_of(id, absl::ascii_isxdigit)) continue;
    if (std::string_view& known = ids.emplace(line.substr(1), id).first->second; known != id) known = {};
  }
  ProfileBuilder builder(std::move(profile));
  Profile& result = builder.profile();
  for (Mapping& mapping : result.mappings) {
    const auto found = ids.find(result.strings[mapping.file]);
    if (found == ids.end()) continue;
    if (found->second.empty()) ++result.metadata.lost[kLostBuildIds];
    mapping.build_id = builder.string(found->second);
  }
  return std::move(result);
}

Result<Profile> import_perf(const PerfInput& input) {
  Result<Profile> profile = run_script(input, kFieldChoices[0]);
  for (size_t i = 1; i < kFieldChoices.size() && !profile && profile.error().code == kPerfFailed; ++i)
    profile = run_script(input, kFieldChoices[i]);
  if (!profile) return profile;
  const Result<std::string> list = list_build_ids(input);
  if (list) return with_build_ids(std::move(*profile), *list);
  ++profile->metadata.lost[kLostBuildIds];
  return profile;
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
