// `wick record`: one profile of a command, a process or the host, without a daemon.
#include <fmt/core.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/common/trace_arguments.h"
#include "cli/record/held_command.h"
#include "cli/record/record_arguments.h"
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

struct RecordOptions {
  Config config{.sampling = {.frequency = 999, .adaptive = false}, .budget = {.memory = uint64_t{2} << 30}};
  // Unless they are fixed, the rate falls on long runs, and the threshold rises with it.
  bool has_fixed_rate = false;
  bool has_fixed_threshold = false;
  std::string output = "wick.pb.gz";
  std::optional<std::chrono::nanoseconds> duration;
  bool whole_host = false;
  TraceRequest trace;
  std::vector<std::string> command;  // With no command, pids or host, the user's shell.
  std::optional<Account> user;       // Who runs it, if not the caller.
};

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

// Returns the command's exit status.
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

struct RecordArguments {
  RecordOptions options;
  MeasureArguments measures;
  TraceArguments trace;
  std::optional<uint32_t> frequency;
  std::string threshold;
  std::string duration;
  std::string user;
  bool no_attach = false;
};

Result<Action> prepare(RecordArguments given) {
  RecordOptions& options = given.options;
  if (!options.command.empty() && !options.config.targets.pids.empty())
    return fail("give either -p or a command");
  if (!given.user.empty()) {
    if (options.command.empty() && (options.whole_host || !options.config.targets.pids.empty()))
      return fail("--user applies to a command, and none was given", "give a command, or leave --user out");
    options.user = WICK_TRY(find_account(given.user));
  }
  if (!given.duration.empty()) options.duration = WICK_TRY(parse_duration(given.duration));
  options.has_fixed_rate = given.frequency.has_value();
  if (given.frequency) options.config.sampling.frequency = *given.frequency;
  options.has_fixed_threshold = !given.threshold.empty();
  if (options.has_fixed_threshold) given.measures.threshold = given.threshold;
  options.trace = WICK_TRY(given.trace.request());
  if (options.whole_host && !options.trace.is_empty())
    return fail("--heap, --locks and --mpi cannot trace the whole host", "give -p or a command, without -a");
  WICK_CHECK(parse_measures(given.measures, options.config));
  return Action([options] { return run_record(options); });
}

}  // namespace

Command record_command() {
  const auto given = std::make_shared<RecordArguments>();
  RecordOptions& options = given->options;
  Command command{
      "record",
      "Record a command, a process or the host",
      {
          {.names = "-F,--frequency",
           .variable = &given->frequency,
           .type = "HZ",
           .help = "Samples per second on each CPU; by default, the rate is lowered on long runs",
           .shown_default = std::to_string(options.config.sampling.frequency),
           .at_most = kMaxFrequency},
          {"-o,--output", &options.output, "FILE", "The profile to write", options.output},
          {"-d,--duration", &given->duration, "DURATION", "Stop after this long, such as 30s"},
          {"--user", &given->user, "USER", "Run the command as this user, and not as root"},
          {"--cpus", &given->measures.cpus, "LIST", "CPUs to sample, such as 0-3,8; auto skips isolated ones",
           "auto"},
          {"--counters", &given->measures.counters, "LIST",
           "Counters from `wick events`, separated by commas, or auto or none", "auto"},
          {"--event", &given->measures.events, "NAME[:PERIOD]",
           "Also take a stack every PERIOD events; may be repeated"},
          {"--threshold", &given->threshold, "DURATION",
           "Record every wait this long or longer, and estimate shorter ones from a sample",
           given->measures.threshold},
          {"--stall", &given->measures.stall, "DURATION",
           "Keep every wait this long as an event, for `wick stalls`", given->measures.stall},
          {.names = "--no-off-cpu",
           .variable = &given->measures.no_off_cpu,
           .help = "Do not record waits",
           .excludes = {"--threshold", "--stall"}},
          {.names = "--no-attach",
           .variable = &given->no_attach,
           .help = "Has no effect: no JVM is attached to"},
          {.names = "-p,--pid",
           .variable = &options.config.targets.pids,
           .type = "PID",
           .help = "Running processes, with their descendants",
           .splits_at_commas = true},
          {.names = "-a,--all",
           .variable = &options.whole_host,
           .help = "The whole host",
           .excludes = {"--pid"}},
          {.names = "COMMAND",
           .variable = &options.command,
           .help = "The command to run, after --",
           .takes_the_rest = true},
      },
      [given](const Daemons&) { return prepare(*given); },
      "With no command, -p or -a, it records a new shell until you exit it.",
      Hosts::kRefused,
      {{"Profile a command", "sudo wick record -o make.pb.gz -- make -j8"},
       {"Find what a running process leaks in five minutes", "sudo wick record --heap -p 812 -d 5m"}}};
  const std::vector<Option> traces = given->trace.options();
  command.options.insert(std::ranges::find(command.options, "--threshold", &Option::names), traces.begin(),
                         traces.end());
  return command;
}

}  // namespace wick
