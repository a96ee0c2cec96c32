// Crashes and a full disk.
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
using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;
using testing::StartsWith;

int64_t now_ns() { return std::chrono::system_clock::now().time_since_epoch() / 1ns; }

Words names_in(const std::string& folder) {
  Words names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

uintmax_t journal_bytes(const Daemon& daemon) {
  uintmax_t bytes = 0;
  for (const auto& entry : fs::directory_iterator(daemon.directory())) {
    if (entry.path().extension() == ".journal") bytes += entry.file_size();
  }
  return bytes;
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
TEST(Recovery, AKillAtAnyMomentLosesNothingThatWasAnsweredAndDoublesNothing) {
  WICK_NEEDS_ROOT();
  const int kills = std::getenv("WICK_KILLS") != nullptr ? std::stoi(std::getenv("WICK_KILLS")) : 6;
  const Process load(lasting_split());
  const auto config = [&](int life) {
    return only(load) + kFast + "labels: {life: n" + std::to_string(life) + "}\n";
  };
  double began = now();
  Daemon daemon(config(0));
  const auto recorded = [&](int life) -> double {
    return daemon.json(
        {"top", "--since", "1h", "--metric", "wall", "--label", "life=n" + std::to_string(life)})["total"];
  };
  // Of three lives, one only journals, one also rotates, and one finds the store full, so that it merges.
  const auto storage = [&](int life) -> std::string {
    if (life % 3 != 2) return life % 3 == 0 ? distant_rotation() : "1s";
    uintmax_t size = 0;
    for (const std::string& file : daemon.stored_files()) size += fs::file_size(file);
    return "1s, max_size: " + std::to_string(std::max<uintmax_t>(size + 3000, 20'000));
  };
  std::mt19937 random(1);
  std::vector<double> recovered;
  std::map<std::string, int> caught;
  for (int life = 0; life < kills; ++life) {
    await_cpu(load.pid(), 45ms * (1 + random() % 4));
    const int64_t asked = now_ns();
    const double answered = recorded(life);
    if (life % 3 == 0) {
      // It goes on writing unasked.
      const uintmax_t before = journal_bytes(daemon);
      ASSERT_TRUE(eventually([&] { return journal_bytes(daemon) > before; }));
    } else {
      const std::string moment = life % 3 == 1 ? ".incomplete" : ".merging";
      caught[moment] += await_file(daemon.profiles() + "/" + moment, 3s);
    }
    std::this_thread::sleep_for(1us * (random() % 2 * (random() % 5000)));
    daemon.process().signal(SIGKILL);
    daemon.process().wait();
    const int64_t killed = now_ns();
    const double lifetime = now() - began;
    began = now();
    daemon.write_config(config(life + 1), storage(life + 1));
    daemon.start();

    // Waits below the threshold are estimates.
    recovered.push_back(recorded(life));
    EXPECT_THAT(recovered.back(), AllOf(Ge(answered), Le(lifetime + 0.1e9))) << life;
    // The last gap runs from the end of what was recovered to the start of the new life.
    int64_t recorded_until = 0;
    const nlohmann::json top = daemon.json({"top", "--since", "1h"});
    for (const nlohmann::json& episode : top["episodes"]) {
      if (episode["kind"] == "gap") recorded_until = episode["start_ns"];
    }
    EXPECT_THAT(recorded_until, AllOf(Ge(asked), Le(killed))) << life;
  }
  // A short run can miss those milliseconds. The store's own tests crash it at each step.
  EXPECT_GE(measured("kills during a rotation", caught[".incomplete"]), kills / 20);
  EXPECT_GE(measured("kills during a merge", caught[".merging"]), kills / 20);
  daemon.stop();
  measured("merged files", std::ranges::count_if(daemon.stored_files(), [](const std::string& name) {
             return name.find("-by") != std::string::npos;
           }));

  EXPECT_THAT(names_in(daemon.profiles()),
              testing::Each(testing::AnyOf(testing::EndsWith(".pb.gz"), ".summaries")));
  EXPECT_THAT(names_in(daemon.directory()), testing::UnorderedElementsAre("lock", "profiles"));
  const Recording stored = daemon.stored();
  for (int life = 0; life < kills; ++life) {
    // Later merges and crashes change nothing.
    const Recording part = stored.only(with("life", "n" + std::to_string(life)));
    EXPECT_NEAR(part.total("cpu") + part.total("runqueue") + part.total("blocked"), recovered[life], 0.1e9)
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
  Held split({workload("split"), "400", "200"});
  Daemon daemon(only(split) + kFast, "1s");
  daemon.stop();
  ASSERT_EQ(::mount("tmpfs", daemon.directory().c_str(), "tmpfs", 0, "size=1m"), 0);
  const std::string filler = daemon.directory() + "/filler";
  std::ofstream(filler) << std::string(2 << 20, 'x');
  daemon.start();

  const Outcome outcome = split.run();
  ASSERT_TRUE(eventually([&] { return !is_on(daemon, "storage") && !is_on(daemon, "journal"); }));
  const nlohmann::json status = daemon.json({"status"});
  EXPECT_THAT(status["features"]["storage"].get<std::string>(),
              testing::AllOf(StartsWith("failing"), HasSubstr("No space left")));
  EXPECT_THAT(status["features"]["journal"].get<std::string>(), StartsWith("failing"));
  EXPECT_GE(status["lost"]["rotations"], 1);
  expect_kept_or_counted(daemon.query(), outcome);
  EXPECT_GT(fs::file_size(filler), 900'000U);

  fs::remove(filler);
  EXPECT_TRUE(eventually([&] { return is_on(daemon, "storage") && is_on(daemon, "journal"); }));
  daemon.stop();
  expect_kept_or_counted(daemon.stored(), outcome);
  EXPECT_GE(daemon.stored().lost["rotations"], 1U);
  ::umount2(daemon.directory().c_str(), MNT_DETACH);
}

}  // namespace
}  // namespace wick::test
