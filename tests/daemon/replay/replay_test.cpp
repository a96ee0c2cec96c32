// A recorded feed gives the same stored profiles again, without root and without the processes.
#include <gmock/gmock.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "daemon/kernel/host.h"
#include "daemon/recorder/pipeline.h"
#include "profile/store/store.h"
#include "tests/daemon/made_up/made_up_host.h"
#include "tests/daemon/made_up/must.h"
#include "tests/daemon/made_up/profile_text.h"
#include "tests/daemon/replay/tape.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr uid_t kNobody = 65534;
constexpr int kWindows = 2;
constexpr int kDrainsInAWindow = 3;

// The loop's clock stands still during each drain, so no deadline depends on how busy the machine is.
void drain_into_store(SteppedLoop& time, Feed& feed, const WallClock& clock, const std::string& directory,
                      const std::function<void()>& between_drains) {
  Store store = must(Store::open(directory));
  std::atomic<int> drained = 0;
  const auto pipeline =
      must(Pipeline::start(time.loop(), feed, clock, {}, {.window_changed = [&](Window&) { ++drained; }}));
  pipeline->post([](Window& window) {
    window.change(WindowSettings{.has_waits = true, .has_processes = true});
    window.change(Sampling{.frequency = 999, .threshold = 1ms, .stall = 50ms});
  });
  const auto add = [&store](const Profile& profile, std::string_view bytes) {
    return store.add(profile.start, profile.duration, bytes).has_value();
  };
  for (int drain = 1; drain <= kWindows * kDrainsInAWindow; ++drain) {
    between_drains();
    pipeline->drain(drain % kDrainsInAWindow == 0 ? DrainRequest{.scan = Scan::kCredit, .store = add}
                                                  : DrainRequest());
    time.await([&] { return drained == drain; });
  }
}

void replay(const std::string& tape, const std::string& directory) {
  ReplayedFeed feed(tape);
  SteppedLoop time;
  time.go_to(feed.start);
  const WallClock clock(feed.control());
  feed.control().wall_clock_offset = feed.wall_clock_offset;
  drain_into_store(time, feed, clock, directory, [] {});
}

void expect_the_same(const std::vector<Profile>& replayed, const std::vector<Profile>& recorded) {
  ASSERT_EQ(recorded.size(), kWindows);
  ASSERT_EQ(replayed.size(), kWindows);
  for (int i = 0; i < kWindows; ++i) {
    EXPECT_EQ(replayed[i].start, recorded[i].start);
    EXPECT_EQ(replayed[i].duration, recorded[i].duration);
    EXPECT_EQ(replayed[i].columns, recorded[i].columns);
    EXPECT_EQ(replayed[i].metadata, recorded[i].metadata);
    EXPECT_THAT(rows_of(replayed[i]), testing::ContainerEq(rows_of(recorded[i])));
  }
}

void record_from_the_kernel(const std::string& program, const std::string& tape,
                            const std::string& directory) {
  const Process subject({program});
  ASSERT_TRUE(eventually([&] { return !subject.out().empty(); }));
  SteppedLoop time;
  const auto catch_up = [&time] { time.go_to(EventLoop::Clock::now()); };
  catch_up();
  // Growth also asks the live process, which is not on the tape.
  const Config config{
      .targets = {.pids = {subject.pid()}}, .sampling = {.rss_growth = false}, .off_cpu = {.threshold = 1ms}};
  const std::unique_ptr<Sampler> sampler = must(start_bpf_sampler(time.loop(), config));
  const WallClock clock(sampler->feed().control());
  TeeFeed feed(sampler->feed(), tape, time.now());
  bool has_begun = false;
  drain_into_store(time, feed, clock, directory, [&] {
    if (!std::exchange(has_begun, true)) {
      must(sampler->configure(config, [] {}));
      sampler->run(Pace{999, 1ms});
    }
    std::this_thread::sleep_for(250ms);
    catch_up();
  });
}

// Exits with 0 if it has replayed the tape, and could not have recorded it.
[[noreturn]] void replay_as_nobody(const std::string& tape, const std::string& directory) {
  const bool is_nobody = ::setgroups(0, nullptr) == 0 && ::setgid(kNobody) == 0 && ::setuid(kNobody) == 0;
  if (!is_nobody || check_host()) ::_exit(1);
  ::prctl(PR_SET_DUMPABLE, 1);  // As after an exec, so that it owns its folder in /proc.
  replay(tape, directory);
  ::_exit(0);
}

TEST(Replay, AFeedFromTheKernelGivesTheSameProfilesWithoutRoot) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  fs::copy_file(build_path("tests/daemon/replay/replay_subject"), folder / "subject");
  // Nobody else may see the kernel's addresses.
  const std::string tape = folder / "tape";
  ASSERT_EQ(::mkdir(tape.c_str(), 0700) + ::chown(tape.c_str(), kNobody, kNobody), 0);
  record_from_the_kernel(folder / "subject", tape, folder / "recorded");

  const std::vector<Profile> recorded = read_store(folder / "recorded");
  EXPECT_GT(total(recorded, "samples", {"work@subject", "compute@subject"}), 0);
  EXPECT_GT(total(recorded, "blocked", {"nap@subject", "nanosleep@[kernel]", "wait=sleep"}), 0);
  EXPECT_GT(total(recorded, "blocked", {"main@subject", "hang@subject"}), 0) << "the stack of an open wait";

  // A fork has only this thread, so the others must have ended.
  ASSERT_TRUE(eventually([] { return std::distance(fs::directory_iterator("/proc/self/task"), {}) == 1; }));
  const pid_t child = ::fork();
  if (child == 0) replay_as_nobody(tape, tape + "/replayed");
  int status = -1;
  ::waitpid(child, &status, 0);
  ASSERT_EQ(status, 0);
  expect_the_same(read_store(tape + "/replayed"), recorded);
}

TEST(Replay, SoDoesAMadeUpFeed) {
  const TempDir folder;
  MadeUpHost host;
  host.random_frames = 3;
  host.pace = Pace{999};
  host.hooks = HookState::kOn;
  host.feed.begin_wait(9, {"schedule", "futex_wait"});
  host.feed.lost[WICK_LOST_COUNTS_FULL] = 3;
  const WallClock clock(host.feed.control());
  {
    TeeFeed feed(host.feed, folder.path(), host.now());
    drain_into_store(host, feed, clock, folder / "recorded", [&] { host.pass(500ms); });
  }
  const std::vector<Profile> recorded = read_store(folder / "recorded");
  EXPECT_EQ(total(recorded, "blocked", {"futex_wait", "wait=lock"}), 3s / 1ns);
  EXPECT_NEAR(total(recorded, "samples", {"major"}), 2100, 5);

  replay(folder.path(), folder / "replayed");
  expect_the_same(read_store(folder / "replayed"), recorded);
}

}  // namespace
}  // namespace wick::test
