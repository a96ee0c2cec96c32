// That a trace does no harm, and the daemon's traces.
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

bool goes_on(const Process& program) {
  const size_t before = program.out().size();
  return eventually([&] { return program.out().size() > before + 30; });
}

void end_traces_of_a_program_that_throws_and_forks(const std::vector<int>& signals) {
  const TempDir folder;
  Process program({workload("allocations"), "forever"});
  ASSERT_TRUE(goes_on(program));
  std::deque<Process> tracers;  // One that is killed takes seconds to go.
  for (size_t i = 0; i < signals.size(); ++i) {
    Process& wick = tracers.emplace_back(Words{wick_program(), "record", "--heap", "--locks", "-o",
                                               folder / "out.pb.gz", "-p", std::to_string(program.pid())});
    ASSERT_TRUE(eventually([&] { return wick.err().find("recording") != std::string::npos; })) << wick.err();
    ASSERT_TRUE(goes_on(program)) << program.err();
    std::this_thread::sleep_for(i * 7ms);
    wick.signal(signals[i]);
    const Outcome ended = signals[i] == SIGKILL ? Outcome() : wick.wait();
    ASSERT_TRUE(goes_on(program)) << program.err();
    if (signals[i] == SIGKILL) continue;
    ASSERT_EQ(ended.status, 0) << ended.err;
    Recording recording;
    recording.add_file(folder / "out.pb.gz");
    const auto is_in_child = [&](const NamedSample& s) {
      return s.label("pid") != std::to_string(program.pid());
    };
    EXPECT_GT(recording.total("inuse_space", is_in_child), 0);
    EXPECT_GT(recording.total_in("alloc_objects", "__cxa_allocate_exception"), 0);
  }
  program.signal(SIGTERM);
  EXPECT_EQ(program.wait().status, 0) << program.err();
}

TEST(PortableTracing, AProgramThatThrowsAndForksSurvivesDetachingAndWicksDeath) {
  WICK_NEEDS_ROOT();
  end_traces_of_a_program_that_throws_and_forks({SIGINT, SIGKILL});
}

TEST(Tracing, ItSurvivesWicksDeathAtOtherMoments) {
  WICK_NEEDS_ROOT();
  end_traces_of_a_program_that_throws_and_forks(std::vector(3, SIGKILL));
}

TEST(Tracing, AProgramUnderADebuggerIsProbedLateAndThatIsSaid) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record({"gdb", "-nx", "-batch", "-ex", "run", "--args", workload("allocations"), "100"}, {"--heap"});
  EXPECT_THAT(recording.outcome.out, HasSubstr("exited normally"));
  EXPECT_THAT(recording.outcome.err, HasSubstr("late_probes"));
}

TEST(Tracing, RefusesTheWholeHost) {
  EXPECT_EQ(run({wick_program(), "record", "--heap", "-a"}).status, 2);
  EXPECT_THAT(run({wick_program(), "record", "--locks=soon", "true"}).err, HasSubstr("--locks"));
  WICK_NEEDS_ROOT();
  const Daemon daemon("targets: {comms: [nothing]}\n");
  EXPECT_THAT(daemon.wick({"boost", "--heap"}).err, HasSubstr("cannot cover the whole host"));
  EXPECT_THAT(daemon.wick({"boost", "--mpi", "-p", "4000000"}).err, HasSubstr("no process"));
  EXPECT_TRUE(daemon.json({"status"})["trace"].is_null());
}

TEST(Tracing, TheDaemonReportsALeakOnceOverSeveralWindows) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  Process shell({"sh", "-c", "until [ -e $0 ]; do sleep 0.1; done; $1 1000; exec sleep 1000", folder / "go",
                 workload("allocations")});
  const Daemon daemon(only(shell));
  // The program does nothing but allocate, so on a busy machine the estimate of its cost can pass a CPU.
  const Words boost{"boost", "--heap", "--budget", "10000%", "-p", std::to_string(shell.pid())};
  EXPECT_EQ(daemon.json(boost)["trace"]["running"], true);
  EXPECT_THAT(daemon.wick(boost).err, HasSubstr("--stop"));
  daemon.wick({"rotate"});
  folder.write("go", "");
  ASSERT_TRUE(eventually([&] { return shell.out().find("in_child_live") != std::string::npos; }));
  daemon.wick({"rotate"});
  EXPECT_EQ(daemon.json({"boost", "--stop"})["trace"]["end_reason"], "it was stopped");
  daemon.wick({"rotate"});
  EXPECT_EQ(daemon.stored().total_in("inuse_space", "leak"), 300'000);
  EXPECT_THAT(daemon.wick({"timeline"}).out, HasSubstr("tracing the heap of pid"));
}

// The loader waits at a FIFO, with no libc yet. It goes on when Wick first opens the program, which is after
// the listing of its files and before the loader has a probe.
TEST(Tracing, ALibraryThatLoadsWhileTheTraceBeginsIsProbed) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  std::filesystem::copy(workload("allocations"), folder / "loading");
  ASSERT_EQ(::mkfifo((folder / "gate").c_str(), 0600), 0);
  const Process idle({"sleep", "1000"});
  const Daemon daemon(only(idle));
  const Process program({"env", "LD_PRELOAD=" + folder / "gate", folder / "loading", "100000000000"});
  const std::string pid = std::to_string(program.pid());
  ASSERT_TRUE(eventually([&] { return read_file("/proc/" + pid + "/comm", 100) == "loading\n"; }));
  await_state(program.pid(), 'S');
  const Fd openings(::inotify_init1(IN_CLOEXEC));
  ASSERT_GE(::inotify_add_watch(openings.get(), (folder / "loading").c_str(), IN_OPEN), 0);

  Process boost({wick_program(), "--socket", daemon.socket(), "boost", "--heap", "-p", pid});
  pollfd opened{.fd = openings.get(), .events = POLLIN};
  ASSERT_EQ(::poll(&opened, 1, 120'000), 1) << boost.err();
  ASSERT_TRUE(open_file(folder / "gate", O_WRONLY));
  ASSERT_EQ(boost.wait().status, 0);
  await_cpu(program.pid(), 50ms);
  EXPECT_GT(daemon.json({"status"})["trace"]["hits"], 0) << daemon.json({"status"})["trace"];
}

TEST(Tracing, TheDaemonEndsATraceForItsBudgetItsTimeAndItsOwnEnd) {
  WICK_NEEDS_ROOT();
  const Process stuck({workload("locks"), "stuck"});
  Daemon daemon(only(stuck));
  const auto last_trace = [&](const Process& process, const Words& options) {
    daemon.wick(Words{"boost", "-p", std::to_string(process.pid())} + options);
    EXPECT_TRUE(eventually([&] { return daemon.json({"status"})["trace"]["running"] == false; }));
    return daemon.json({"status"})["trace"];
  };
  // On a busy machine it gets too little of a CPU to exceed the default.
  const nlohmann::json costly =
      last_trace(Process({workload("allocations"), "100000000000"}), {"--heap", "--budget", "1%"});
  EXPECT_THAT(costly.value("end_reason", ""), HasSubstr("more than its budget, 1%")) << costly;
  const Process sleeper({"sleep", "1000"});
  const nlohmann::json timed = last_trace(sleeper, {"--locks", "-d", "300ms"});
  EXPECT_EQ(timed["end_reason"], "its time was up");
  EXPECT_EQ(timed["budget"], 0.1);
  EXPECT_THAT(daemon.wick({"status"}).out, HasSubstr("the locks of pid " + std::to_string(sleeper.pid())));

  await_state(stuck.pid(), 'S');
  daemon.wick({"boost", "--locks=0", "-p", std::to_string(stuck.pid())});
  std::this_thread::sleep_for(200ms);
  daemon.stop();
  EXPECT_GE(daemon.stored().total_in("delay", "wait_an_hour"), 2e8);
}

}  // namespace
}  // namespace wick::test
