// Single stalls, mostly with the default config. bench/stalls.py does the same beside heavy neighbours.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::Contains;

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1000 * kMillisecond;
constexpr int64_t kStall = 50 * kMillisecond;

// An emulated CPU can stand still at any moment.
int64_t tolerance() { return (is_in_vm() ? 100 : 5) * kMillisecond; }

int64_t unix_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

int64_t start_of(const json& stall) { return stall.at("start_ns"); }
int64_t length_of(const json& stall) { return stall.at("duration_ns"); }
int64_t end_of(const json& stall) { return start_of(stall) + length_of(stall); }

// As tests/programs/stalls.c explains.
struct Logged {
  std::string function;
  int64_t before = 0;
  int64_t after = 0;
  int64_t asked = 0;
  int64_t queued = 0;
  int64_t preemptions = 0;

  // The listed stalls of this kind whose middle lies in it.
  [[nodiscard]] std::vector<json> among(const json& stalls, const std::string& kind) const {
    std::vector<json> found;
    for (const json& stall : stalls) {
      const int64_t middle = start_of(stall) + length_of(stall) / 2;
      if (stall.at("kind") == kind && middle > before && middle < after) found.push_back(stall);
    }
    return found;
  }

  void expect_to_hold(const json& stall, int64_t least, int64_t most) const {
    EXPECT_GE(start_of(stall), before - tolerance()) << stall;
    EXPECT_LE(end_of(stall), after + tolerance()) << stall;
    EXPECT_GE(length_of(stall), least - tolerance()) << stall;
    EXPECT_LE(length_of(stall), most + tolerance()) << stall;
    EXPECT_THAT(stall.at("frames"), Contains(function)) << stall;
    EXPECT_EQ(stall.at("ended"), true) << stall;
  }
};

class Workload : public Process {
 public:
  explicit Workload(const Words& arguments) : Process(Words{workload("stalls")} + arguments) {
    await("ready");
  }

  // What follows `word` in the first line that has it.
  std::string await(const std::string& word) const {  // NOLINT(*-use-nodiscard)
    if (!eventually([&] { return out().find(word) != std::string::npos; })) throw std::runtime_error(err());
    const std::string rest = out().substr(out().find(word) + word.size());
    return rest.substr(0, rest.find('\n'));
  }

  [[nodiscard]] std::vector<Logged> log() const {
    std::vector<Logged> stalls;
    std::istringstream lines(out());
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      if (Logged one;
          words >> one.function >> one.before >> one.after >> one.asked >> one.queued >> one.preemptions)
        stalls.push_back(one);
    }
    return stalls;
  }

  [[nodiscard]] std::vector<Logged> run() const {
    signal(SIGUSR1);
    await("done");
    return log();
  }
};

json stalls_of(const Daemon& daemon, const std::string& thread, const Words& more = {}) {
  return daemon.json(Words{"stalls", "--since", "1h", "--label", "thread=" + thread} + more).at("stalls");
}

// The blocked part ends when the timer does, and what follows is time on the run queue.
void expect_sleeps(const json& stalls, const std::vector<Logged>& sleeps) {
  size_t on_time = 0;
  for (const Logged& sleep : sleeps) {
    // A thread can lose its CPU between setting the timer and going to sleep.
    const int64_t least = sleep.asked - (sleep.preemptions == 0 ? 0 : sleep.queued);
    const std::vector<json> found = sleep.among(stalls, "blocked");
    if (found.empty() && least < kStall) continue;
    ASSERT_EQ(found.size(), 1) << "of the sleep at " << sleep.before << " in " << stalls;
    const json& stall = found[0];
    sleep.expect_to_hold(stall, least, sleep.after - sleep.before);
    on_time += length_of(stall) <= sleep.asked + tolerance() ? 1 : 0;
    EXPECT_EQ(stall.at("wait"), "sleep");
    const size_t own = stall.at("own_frame");
    EXPECT_EQ(stall.at("frames").at(own), "slow_handler");
    if (is_in_vm()) continue;  // It has no sources.
    EXPECT_THAT(frame_at("slow_handler", "tests/programs/stalls.c", "The stall."),
                testing::EndsWith(":" + stall.at("sources").at(own).at("line").dump()));
  }
  // A timer can be late, and the kernel's own account of the time on the run queue can be too high.
  EXPECT_GE(2 * on_time, sleeps.size()) << stalls;
}

TEST(PortableStalls, EverySleepInAnEventLoopIsListedBeforeAndAfterRotation) {
  WICK_NEEDS_ROOT();
  const Workload service({"loop", "6", "0"});
  const Daemon daemon(only(service));
  const std::vector<Logged> sleeps = service.run();
  ASSERT_EQ(sleeps.size(), 6);
  expect_sleeps(stalls_of(daemon, "loop"), sleeps);
  ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  expect_sleeps(stalls_of(daemon, "loop"), sleeps);
  expect_sleeps(stalls_of(daemon, "loop", {daemon.profiles()}), sleeps);
}

// As in a storm of switches, without its load.
const std::string kNoBudget = "budget: {cpu: 0.001%}\n";

void await_no_switch_hook(const Daemon& daemon) {
  EXPECT_TRUE(eventually([&] { return daemon.json({"status"}).at("tracks_switches") == false; }));
}

TEST(PortableStalls, SleepsAreAsExactWithoutTheSwitchHook) {
  WICK_NEEDS_ROOT();
  const Workload service({"loop", "4", "0"});
  const Daemon daemon(only(service) + kNoBudget);
  await_no_switch_hook(daemon);
  const std::vector<Logged> sleeps = service.run();
  ASSERT_EQ(sleeps.size(), 4);
  expect_sleeps(stalls_of(daemon, "loop"), sleeps);
}

TEST(Stalls, ACrowdIsThinnedAloneAndKeepsItsTotalAndItsStack) {
  WICK_NEEDS_ROOT();
  constexpr int kThreads = 300;
  const Workload crowd({"idlers", std::to_string(kThreads), "200"});
  const Workload service({"loop", "6", "0"});
  const Daemon daemon(only({crowd.pid(), service.pid()}) + kNoBudget);
  await_no_switch_hook(daemon);
  const std::vector<Logged> sleeps = service.run();
  expect_sleeps(stalls_of(daemon, "loop"), sleeps);

  const Words of_crowd = {"top", "--since", "1h", "--metric", "wall", "--pid", std::to_string(crowd.pid())};
  EXPECT_TRUE(eventually([&] { return daemon.json(of_crowd).at("lost").contains("thinned_idle_waits"); }));
  const json top = daemon.json(of_crowd + Words{"--focus", "^idler$"});
  const double seconds = daemon.json({"status"}).at("uptime_seconds");
  const double threads = top.at("total").get<double>() / top.at("duration_ns").get<double>();
  EXPECT_NEAR(threads, kThreads, kThreads * (0.05 + 0.3 / seconds)) << top.at("lost");
}

TEST(Stalls, ParkedWaitsOfChangingLengthsGiveWayButNotTheStallsBesideThem) {
  WICK_NEEDS_ROOT();
  const Workload service({"loop", "6", "0"});
  const Daemon daemon(only(service) + kNoBudget);
  await_no_switch_hook(daemon);
  EXPECT_TRUE(eventually([&] {
    EXPECT_EQ(daemon.wick({"rotate"}).status, 0);
    const int64_t rotated = unix_now();
    std::this_thread::sleep_for(std::chrono::milliseconds(1500));  // In which `calm` has about 14.
    const json stalls = stalls_of(daemon, "calm", {"--all", "-n", "0"});
    return std::ranges::count_if(stalls, [=](const json& stall) { return start_of(stall) > rotated; }) <= 2;
  }));
  const std::vector<Logged> sleeps = service.run();
  expect_sleeps(stalls_of(daemon, "loop"), sleeps);
  const json top = daemon.json({"top", "--since", "1h", "--metric", "wall", "--label", "thread=calm"});
  // Its short waits, blocked and on the run queue, are each estimated to within the threshold, now a second.
  const double duration = top.at("duration_ns");
  EXPECT_NEAR(top.at("total").get<double>(), duration, 2 * kSecond + 0.05 * duration);
  EXPECT_FALSE(top.at("lost").contains("thinned_stalls")) << "they have used up the process's allowance";
}

// Both sleeps have the same instruction and depth, and the first 80 would use up an idle thread's allowance.
TEST(Stalls, OneInPythonIsNoRepeatOfAnIdleWaitInTheSameNativeFunction) {
  WICK_NEEDS_ROOT();
  Held python({"/usr/bin/python3", "-c",
               "import time\n"
               "def nap(): time.sleep(0.06)\n"
               "def idle(): nap()\n"
               "def handler(): nap()\n"
               "for step in [idle] * 80 + [handler, idle] * 5: step()"});
  const Daemon daemon(only(python) + kNoBudget);
  await_no_switch_hook(daemon);
  ASSERT_EQ(python.run().status, 0);
  const Words handlers = {"--all", "--kind", "blocked", "--focus", "^handler$"};
  EXPECT_EQ(stalls_of(daemon, "python3", handlers).size(), 5);
}

TEST(Stalls, ALoopThatIsKilledWhileItIsStuckHasItsStall) {
  WICK_NEEDS_ROOT();
  Workload service({"stuck"});
  const Daemon daemon(only(service));
  service.signal(SIGUSR1);
  service.await("is stuck");
  EXPECT_EQ(stalls_of(daemon, "stuck", {"--kind", "running"}).at(0).at("ongoing"), true);
  service.signal(SIGKILL);
  service.wait();
  const json stalls = stalls_of(daemon, "stuck", {"--kind", "running"});
  ASSERT_EQ(stalls.size(), 1) << stalls;
  EXPECT_EQ(stalls[0].at("ended"), true);
  EXPECT_GE(length_of(stalls[0]), 150 * kMillisecond);
}

TEST(Stalls, AThreadThatHangsIsThereAfterACrashThoughNobodyAsked) {
  WICK_NEEDS_ROOT();
  const Workload pair({"sleeper"});
  Daemon daemon(only(pair));
  const int64_t began = unix_now();
  ::sleep(5);
  ASSERT_EQ(daemon.wick({"mark", "in the journal"}).status, 0);
  daemon.process().signal(SIGKILL);
  daemon.process().wait();
  daemon.start();
  const json stalls = stalls_of(daemon, "sleeper", {"--all", "--kind", "blocked", daemon.profiles()});
  ASSERT_FALSE(stalls.empty());
  EXPECT_GE(end_of(stalls.back()), began + 5 * kSecond);
  EXPECT_THAT(stalls.back().at("frames"), Contains("await_waker"));
}

TEST(Stalls, BurstsInAnEventLoopAreFoundButNoneInACalmLoopOrAThreadThatAlwaysComputes) {
  WICK_NEEDS_ROOT();
  const Workload service({"loop", "0", "10"});
  const Workload batch({"computes"});
  const Daemon daemon(only({service.pid(), batch.pid()}) + kNotAdaptive);  // Each burst needs a sample.
  const std::vector<Logged> bursts = service.run();
  ASSERT_EQ(bursts.size(), 10);
  const json stalls = stalls_of(daemon, "loop");
  const auto is_found = [&](const Logged& burst) {
    const int64_t slack = 30 * kMillisecond + burst.queued;
    return std::ranges::any_of(burst.among(stalls, "running"), [&](const json& stall) {
      return std::abs(start_of(stall) - burst.before) <= slack &&
             std::abs(length_of(stall) - (burst.after - burst.before)) <= slack &&
             std::ranges::count(stall.at("frames"), json(burst.function)) != 0;
    });
  };
  EXPECT_GE(std::ranges::count_if(bursts, is_found), 9) << service.out() << stalls;

  for (const std::string thread : {"calm", "computes"}) {
    for (const json& stall : stalls_of(daemon, thread)) EXPECT_EQ(stall.at("kind"), "runqueue") << stall;
  }
  // Both were watched.
  EXPECT_THAT(stalls_of(daemon, "calm", {"--all", "--kind", "blocked"}), testing::Not(testing::IsEmpty()));
  EXPECT_GT(daemon.json({"top", "--label", "thread=computes"}).at("samples"), 0);
}

TEST(PortableStalls, AThreadThatLosesItsCpuHasAStallOnTheRunQueue) {
  WICK_NEEDS_ROOT();
  const Workload rivals({"preempted", "3"});
  if (std::stoi(rivals.await("is_real_time")) == 0) GTEST_SKIP() << "this machine allows no real-time thread";
  const Daemon daemon(only(rivals));
  const std::vector<Logged> waits = rivals.run();
  const json stalls = stalls_of(daemon, "victim");
  int checked = 0;
  for (const Logged& wait : waits) {
    // The kernel lets other threads run for a moment if real-time ones have taken too much.
    if (wait.queued < wait.asked * 9 / 10) continue;
    const std::vector<json> found = wait.among(stalls, "runqueue");
    ASSERT_FALSE(found.empty()) << rivals.out() << stalls;
    const int64_t least = wait.preemptions == 1 ? wait.queued : kStall;
    wait.expect_to_hold(std::ranges::max(found, {}, length_of), least, wait.after - wait.before);
    ++checked;
  }
  EXPECT_GT(checked, 0) << rivals.out();
}

// In each step of the timeline that lies between these times.
void expect_one_blocked_thread(const Daemon& daemon, const std::string& step, int64_t from, int64_t to) {
  const json timeline = daemon.json({"timeline", "--since", "@" + std::to_string(from / kSecond), "--step",
                                     step, "--metric", "blocked", "--label", "thread=sleeper"});
  const int64_t length = timeline.at("step_ns");
  int steps = 0;
  for (const json& row : timeline.at("rows")) {
    if (start_of(row) < from || start_of(row) + length > to) continue;
    EXPECT_NEAR(row.at("blocked_ns").get<double>() / static_cast<double>(length), 1, 0.005) << row;
    ++steps;
  }
  EXPECT_GE(steps, (to - from) / length - 1);
}

TEST(PortableStalls, ASleeperIsOneBlockedThreadAndKeepsItsWakerHoweverOftenItIsAskedFor) {
  WICK_NEEDS_ROOT();
  const Workload pair({"sleeper"});
  const int waker = std::stoi(pair.await("waker "));
  const Daemon daemon(only(pair));
  const auto wake = [&](size_t number) {
    await_state(pair.pid(), 'S');
    pair.signal(SIGUSR1);
    EXPECT_TRUE(eventually([&] { return pair.log().size() == number; }));
    await_state(pair.pid(), 'S');
    return pair.log().at(number - 1);
  };
  const auto listed = [&] { return stalls_of(daemon, "sleeper", {"--all", "--kind", "blocked"}); };
  const auto ask_until_ongoing_for = [&](int64_t length, int64_t since) {
    EXPECT_TRUE(eventually([&] {
      const json stalls = listed();
      return !stalls.empty() && stalls.back().at("ongoing") == true && end_of(stalls.back()) > since + length;
    }));
  };
  const auto expect_whole = [&](const Logged& wait, int64_t least) {
    const std::vector<json> found = wait.among(listed(), "blocked");
    ASSERT_EQ(found.size(), 1) << listed();
    wait.expect_to_hold(found[0], least, wait.after - wait.before);
    EXPECT_EQ(found[0].at("waker").at("tid"), waker);
    EXPECT_EQ(found[0].at("waker").at("pid"), pair.pid());
  };

  wake(1);  // That wait began before the daemon did.
  const int64_t asleep = unix_now();
  ask_until_ongoing_for(2 * kSecond, asleep);
  const int64_t still_asleep = unix_now();
  expect_one_blocked_thread(daemon, "1s", asleep, still_asleep);
  expect_whole(wake(2), still_asleep - asleep);
  const json wakers =
      daemon.json({"top", "--since", "1h", "--metric", "blocked", "--by", "waker_tid", "--label",
                   "thread=sleeper", "--label", "waker_tid=" + std::to_string(waker)});
  EXPECT_GE(wakers.at("total"), still_asleep - asleep - tolerance());

  // The next lies in two windows.
  const int64_t asleep_again = unix_now();
  ask_until_ongoing_for(200 * kMillisecond, asleep_again);
  ASSERT_EQ(daemon.wick({"rotate"}).status, 0);
  ask_until_ongoing_for(200 * kMillisecond, unix_now());
  const int64_t end = unix_now();
  expect_whole(wake(3), end - asleep_again);
  expect_one_blocked_thread(daemon, "1s", asleep, still_asleep);
  expect_one_blocked_thread(daemon, "100ms", asleep_again, end);
}

}  // namespace
}  // namespace wick::test
