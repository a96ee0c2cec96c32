// Crashes, a full disk and a deleted folder.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>
#include <utility>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

int64_t now_ns() { return std::chrono::system_clock::now().time_since_epoch() / 1ns; }

Words names_in(const std::string& folder) {
  Words names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

// Waits until `name` appears, which is for milliseconds, or else for `patience`. Returns whether it did.
bool await_file(const std::string& name, std::chrono::milliseconds patience) {
  for (const auto end = std::chrono::steady_clock::now() + patience;
       std::chrono::steady_clock::now() < end;) {
    if (fs::exists(name)) return true;
    std::this_thread::sleep_for(100us);
  }
  return false;
}

// Each life of the daemon labels its samples, so that what it left can be compared with what is there in the
// end. WICK_KILLS sets how many there are.
TEST(Recovery, AKillAtAnyMomentLosesUnderTwoSecondsAndDoublesNothing) {
  WICK_NEEDS_ROOT();
  const int kills = std::getenv("WICK_KILLS") != nullptr ? std::stoi(std::getenv("WICK_KILLS")) : 6;
  const Process load({workload("split"), "100000000"});
  const auto config = [&](int life) {
    return "targets: {pids: [" + std::to_string(load.pid()) +
           "]}\nsampling: {frequency: 999, adaptive: false}\nlabels: {life: n" + std::to_string(life) + "}\n";
  };
  Daemon daemon(config(0), "1h");
  // Of three lives, one only journals, one also rotates, and one finds the store full, so that it merges.
  const auto storage = [&](int life) -> std::string {
    if (life % 3 != 2) return life % 3 == 0 ? "1h" : "1s";
    uintmax_t size = 0;
    for (const std::string& file : daemon.stored_files()) size += fs::file_size(file);
    return "1s, max_size: " + std::to_string(std::max<uintmax_t>(size + 3000, 20'000));
  };
  std::mt19937 random(1);
  std::map<std::string, double> recovered;
  std::map<std::string, int> caught;
  double most_lost = 0;
  int64_t began = daemon.json({"top"})["start_ns"];
  for (int life = 0; life < kills; ++life) {
    std::this_thread::sleep_for(1ms * (random() % (life % 3 == 0 ? 4000 : 1500)));
    if (life % 3 != 0) {
      const std::string moment = life % 3 == 1 ? ".incomplete" : ".merging";
      caught[moment] += await_file(daemon.profiles() + "/" + moment, 3s);
      std::this_thread::sleep_for(1us * (random() % 2 * (random() % 5000)));
    }
    const int64_t killed = now_ns();
    daemon.process().signal(SIGKILL);
    daemon.process().wait();
    daemon.write_config(config(life + 1), storage(life + 1));
    daemon.start();

    // The last gap runs from the end of what was recovered to the start of the new life.
    const nlohmann::json top = daemon.json({"top", "--since", "1h"});
    int64_t recorded_until = began;
    int64_t next_began = top["start_ns"];
    for (const nlohmann::json& episode : top["episodes"]) {
      if (episode["kind"] != "gap") continue;
      recorded_until = std::max(began, episode["start_ns"].get<int64_t>());
      next_began = episode["start_ns"].get<int64_t>() + episode["duration_ns"].get<int64_t>();
    }
    // The load never sleeps, so its time is what has been recorded.
    const std::string name = "n" + std::to_string(life);
    const double seconds =
        daemon.json({"top", "--since", "1h", "--metric", "wall", "--label", "life=" + name})["total"]
            .get<double>() /
        1e9;
    EXPECT_NEAR(seconds, (recorded_until - began) / 1e9, 0.4) << name;
    most_lost = std::max(most_lost, (killed - std::exchange(began, next_began)) / 1e9 - seconds);
    recovered[name] = seconds;
  }
  EXPECT_LT(measured("most seconds lost", most_lost), 2);
  // A short run can miss those milliseconds. The store's own tests crash it at each step.
  EXPECT_GE(measured("kills during a rotation", caught[".incomplete"]), kills / 20);
  EXPECT_GE(measured("kills during a merge", caught[".merging"]), kills / 20);
  daemon.process().signal(SIGTERM);
  EXPECT_EQ(daemon.process().wait().status, 0);
  measured("merged files", std::ranges::count_if(daemon.stored_files(), [](const std::string& name) {
             return name.find("-by") != std::string::npos;
           }));

  EXPECT_THAT(names_in(daemon.profiles()), testing::Each(testing::EndsWith(".pb.gz")));
  EXPECT_THAT(names_in(daemon.directory()), testing::UnorderedElementsAre("lock", "profiles"));
  const Recording stored = daemon.stored();
  for (const auto& [life, length] : recovered) {
    const auto in_life = [&](const NamedSample& sample) { return sample.label("life") == life; };
    // Later merges and crashes change nothing. A window is about a second long, so one that was lost or
    // doubled would show.
    EXPECT_NEAR((stored.total("cpu", in_life) + stored.total("runqueue", in_life)) / 1e9, length, 0.4)
        << life;
  }
}

// At 999 Hz. Ticks that never came are counted, and mostly made up for too.
void expect_kept_or_counted(Recording recording, const Outcome& outcome) {
  const double truth = Recording{.outcome = outcome}.reported("cpu");
  const double kept = recording.total("cpu", [](const NamedSample& s) { return s.label("comm") == "split"; });
  EXPECT_LT(measured("kept / CPU clock", kept / truth), 1.05);
  EXPECT_GT((kept + measured("ticks skipped", recording.lost["timer_skipped"]) * 1e6) / truth, 0.95);
}

bool is_on(const Daemon& daemon, const char* feature) {
  return daemon.json({"status"})["features"][feature].get<std::string>().starts_with("on");
}

TEST(Recovery, OnAFullDiskTheWindowWaitsInMemoryAndIsStoredOnceThereIsRoom) {
  WICK_NEEDS_ROOT();
  ASSERT_EQ(::unshare(CLONE_NEWNS), 0);
  ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  Daemon daemon(own_processes() + "sampling: {frequency: 999, adaptive: false}\n", "1s");
  daemon.process().signal(SIGTERM);
  daemon.process().wait();
  ASSERT_EQ(::mount("tmpfs", daemon.directory().c_str(), "tmpfs", 0, "size=1m"), 0);
  const std::string filler = daemon.directory() + "/filler";
  std::ofstream(filler) << std::string(2 << 20, 'x');
  daemon.start();

  const Outcome outcome = run({workload("split"), "2500"});
  const nlohmann::json status = daemon.json({"status"});
  EXPECT_THAT(status["features"]["storage"].get<std::string>(),
              testing::AllOf(StartsWith("failing"), HasSubstr("No space left")));
  EXPECT_THAT(status["features"]["journal"].get<std::string>(), StartsWith("failing"));
  EXPECT_GE(status["lost"]["rotations"], 1);
  expect_kept_or_counted(daemon.query(), outcome);
  EXPECT_GT(fs::file_size(filler), 900'000U);

  fs::remove(filler);
  EXPECT_TRUE(eventually([&] { return is_on(daemon, "storage") && is_on(daemon, "journal"); }));
  daemon.process().signal(SIGTERM);
  EXPECT_EQ(daemon.process().wait().status, 0);
  expect_kept_or_counted(daemon.stored(), outcome);
  EXPECT_GE(daemon.stored().lost["rotations"], 1U);
  ::umount2(daemon.directory().c_str(), MNT_DETACH);
}

TEST(Recovery, ADeletedFolderIsMadeAgainAndTheOpenWindowSurvives) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + "sampling: {frequency: 999, adaptive: false}\n");
  const Outcome outcome = run({workload("split"), "700"});
  fs::remove_all(daemon.directory());
  ASSERT_TRUE(eventually([&] { return fs::exists(daemon.profiles()) && !daemon.stored_files().empty(); }));
  EXPECT_TRUE(eventually([&] { return is_on(daemon, "journal"); }));
  EXPECT_EQ(daemon.json({"status"})["lost"]["store_deleted"], 1);
  expect_kept_or_counted(daemon.stored(), outcome);
}

TEST(Recovery, AJournalThatCannotBeReadIsNamedAndCounted) {
  WICK_NEEDS_ROOT();
  Daemon daemon(own_processes());
  daemon.process().signal(SIGTERM);
  daemon.process().wait();
  std::ofstream(daemon.directory() + "/7.journal") << std::string(100, '\0');
  daemon.start();
  EXPECT_THAT(daemon.process().err(), HasSubstr("7.journal is lost"));
  EXPECT_EQ(daemon.json({"status"})["lost"]["storage"], 1);
  EXPECT_EQ(fs::file_size(daemon.directory() + "/damaged-journal"), 100);
}

}  // namespace
}  // namespace wick::test
