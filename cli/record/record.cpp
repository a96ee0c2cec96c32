#include "cli/record/record.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/output.h"
#include "cli/record/held_command.h"
#include "cli/record/recording_file.h"
#include "daemon/kernel/host.h"
#include "daemon/recorder/log.h"
#include "daemon/recorder/recorder.h"
#include "profile/pprof/pprof.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// By then a command that cannot be run has failed, and so leaves an earlier recording in place.
constexpr auto kFirstWriteAfter = 500ms;

std::vector<std::string> command_of(const RecordOptions& options) {
  if (!options.command.empty() || options.whole_host || !options.config.targets.pids.empty())
    return options.command;
  const char* shell = options.user ? options.user->shell.c_str() : std::getenv("SHELL");
  print_error({"recording a new shell until you exit it"});
  return {shell != nullptr && *shell != '\0' ? shell : "/bin/sh"};
}

// Stops the loop when the last of some processes has exited.
class ExitWatch {
 public:
  explicit ExitWatch(EventLoop& loop) : loop_(loop) {}

  Result<> add(pid_t pid) {
    Fd process = open_process(pid);
    if (!process)
      return fail_errno(fmt::format("cannot record process {}", pid), "give a pid that `ps -e` lists");
    const int fd = process.get();
    processes_[fd] = std::move(process);
    return loop_.watch(fd, EPOLLIN, [this, fd](uint32_t) {
      loop_.unwatch(fd);
      processes_.erase(fd);
      if (processes_.empty()) loop_.stop();
    });
  }

  [[nodiscard]] bool all_exited() const { return processes_.empty(); }

 private:
  EventLoop& loop_;
  std::map<int, Fd> processes_;
};

// `elapsed` is the length of the recording so far.
void slow_down_later(Timer& timer, Recorder& recorder, Config config, const RecordOptions& options,
                     std::chrono::seconds elapsed = 0s) {
  if (options.has_fixed_rate || config.sampling.frequency <= kFloorPace.frequency) return;
  const std::chrono::seconds next = std::max(kFullPaceFor, 2 * elapsed);
  const Pace pace =
      long_run_pace({options.config.sampling.frequency, options.config.off_cpu.threshold}, next);
  config.sampling.frequency = pace.frequency;
  if (!options.has_fixed_threshold) config.off_cpu.threshold = pace.threshold;
  timer.set(next - elapsed, [&, config, next] {
    if (const Result<> slowed = recorder.reconfigure(config); !slowed) print_error(slowed.error());
    slow_down_later(timer, recorder, config, options, next);
  });
}

std::string summary(const std::string& path, size_t bytes, const Statistics& statistics) {
  uint64_t broken = 0;
  for (const auto& [reason, samples] : statistics.broken) broken += samples;
  std::string text =
      fmt::format("wrote {} ({}): {} samples", printable(path), format_size(bytes), statistics.samples);
  if (statistics.samples > 0) {
    const uint64_t permille = (statistics.samples - broken) * 1000 / statistics.samples;
    text += fmt::format(", {}.{}% with whole stacks", permille / 10, permille % 10);
  }
  for (const auto& [cause, amount] : statistics.lost) {
    if (amount > 0) text += fmt::format(", {} lost ({})", amount, cause);
  }
  return text;
}

void end_trace(EventLoop& loop, Recorder& recorder) {
  recorder.end_trace([&loop](const TraceCost& cost) {
    for (const std::string& remark : cost.remarks) print_error({remark});
    print_error({cost.text()});
    loop.stop();
  });
  while (recorder.tracer() != nullptr) loop.run();
}

Result<> save(EventLoop& loop, Recorder& recorder, RecordingFile& file, bool is_whole_run) {
  recorder.stop_draining();
  if (recorder.tracer() != nullptr) end_trace(loop, recorder);
  Profile profile = recorder.finish([&file](const Window&) { file.stop_following(); });
  profile.metadata.runs = is_whole_run ? 1 : 0;
  const std::string bytes = encode_pprof(profile);
  WICK_CHECK(file.finish(bytes));
  print_error({summary(file.path(), bytes.size(), recorder.statistics())});
  return {};
}

}  // namespace

Result<int> run_record(const RecordOptions& options) {
  WICK_CHECK(check_host());
  WICK_CHECK(RecordingFile::check(options.output));
  log_to_standard_error("wick: %v");

  Config config = options.config;
  std::optional<HeldCommand> command;
  if (const std::vector<std::string> words = command_of(options); !words.empty()) {
    command = WICK_TRY(HeldCommand::fork(words, options.user));
    config.targets.pids = {command->pid()};
  }
  const std::unique_ptr<EventLoop> loop = WICK_TRY(EventLoop::create());
  ExitWatch exits(*loop);
  for (const pid_t pid : config.targets.pids) WICK_CHECK(exits.add(pid));
  if (options.whole_host) config.targets = {};

  bool is_interrupted = false;
  const auto on_signal = [&](const signalfd_siginfo& signal) {
    is_interrupted = true;
    if (!command) {
      loop->stop();
    } else if (signal.ssi_code != SI_KERNEL || (signal.ssi_signo == SIGHUP && ::getsid(0) == ::getpid())) {
      // What a terminal sends has reached the command already, except the hangup that goes to a session's
      // leader.
      ::kill(command->pid(), static_cast<int>(signal.ssi_signo));
    }
  };
  std::vector<int> watched = {SIGINT, SIGQUIT, SIGTERM};
  struct sigaction on_hangup{};
  ::sigaction(SIGHUP, nullptr, &on_hangup);
  if (on_hangup.sa_handler != SIG_IGN) watched.push_back(SIGHUP);  // As it is under nohup.
  const Fd signals = WICK_TRY(watch_signals(*loop, watched, on_signal));
  RecordingFile file(options.output);
  const auto window_changed = [&file](const Window& window) {
    file.update(window.profile(), window.revision());
  };
  std::unique_ptr<Recorder> recorder =
      WICK_TRY(Recorder::start(*loop, config, {.pipeline = {.window_changed = window_changed}}));
  const auto begin = [&] {
    if (command) {
      command->release();
    } else {
      print_error({options.duration ? "recording for " + format_duration(*options.duration)
                                    : "recording; Ctrl-C ends it"});
    }
    file.follow_from(std::chrono::steady_clock::now() + kFirstWriteAfter);
    if (options.duration) loop->after(*options.duration, [&] { loop->stop(); });
  };
  if (TraceRequest trace = options.trace; trace.is_empty()) {
    begin();
  } else {
    trace.pids = config.targets.pids;
    trace.is_before_exec = command.has_value();
    WICK_CHECK(recorder->begin_trace(trace, begin));
  }
  Timer slowdown(*loop);
  slow_down_later(slowdown, *recorder, config, options);
  loop->run();
  slowdown.cancel();

  if (command) WICK_CHECK(command->check_started());
  // Otherwise the user chose the length, and the profile is compared with others by rate.
  const bool is_whole_run = command && exits.all_exited() && !is_interrupted && !options.whole_host;
  const Result<> saved = save(*loop, *recorder, file, is_whole_run);
  recorder.reset();
  loop->drop_posted();  // Such as the result of an unwind table that was being compiled.
  while (command && !exits.all_exited()) loop->run();  // A command may outlast the recording.
  const int status = command ? command->wait() : 0;
  return saved.map([status] { return status; });
}

}  // namespace wick
