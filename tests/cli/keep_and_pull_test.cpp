// The real `wick` against the daemon's own Retention, on a store with known contents.
#include <sys/file.h>

#include "daemon/control/server.h"
#include "daemon/service/retention.h"
#include "tests/cli/command_fixture.h"
#include "tests/profile/store_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class StoreCommand : public CommandTest, public StoreFixture {
 protected:
  void SetUp() override {
    retention_.add_requests(*server_);
    thread_ = std::thread([this] { loop_->run(); });
    fill(now_ - 120, 1);  // The newest file, which is never merged.
  }

  void TearDown() override {
    loop_->post([this] { loop_->stop(); });
    thread_.join();
  }

  void merge() {
    const uint64_t before = retention_.status().merges;
    retention_.run_with({}, 32 << 20);
    ASSERT_TRUE(eventually([&] { return retention_.status().merges > before; }));
  }

  json ask(std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  void expect_whole_copy() { EXPECT_EQ(totals_of(load_every_file(copy_)), totals_of(windows_)); }
  static std::string epoch(int64_t seconds) { return fmt::format("@{}", seconds); }

  int64_t now_ = std::time(nullptr);
  int64_t old_ = (now_ - 2 * kDay) / kHour * kHour;
  std::string copy_ = folder_ / "new/copy";
  std::unique_ptr<EventLoop> loop_ = EventLoop::create().value();
  std::unique_ptr<ControlServer> server_ = ControlServer::listen(*loop_, socket_).value();
  Retention retention_{*loop_, *store_};
  std::thread thread_;
};

TEST_F(StoreCommand, KeepProtectsARangeUntilItIsReleased) {
  fill(old_, 4);
  const json range =
      ask({"keep", "--since", epoch(old_), "--until", epoch(old_ + 120), "out\x1b[2Jage"})["range"];
  EXPECT_EQ(range["files"], 2);
  EXPECT_EQ(ask({"keep", "--list"})["ranges"], json::array({range}));
  EXPECT_THAT(wick({"keep"}).out, HasSubstr("out\\x1b[2Jage"));
  merge();
  const json profiles = ask({"list"})["profiles"];
  ASSERT_EQ(profiles.size(), 4);
  EXPECT_EQ(profiles[1]["kept"], true);
  EXPECT_EQ(profiles[2]["detail_seconds"], 60);
  EXPECT_THAT(wick({"list"}).out, HasSubstr("1s  yes"));

  EXPECT_THAT(wick({"keep", "--release", "1"}).out, HasSubstr("released range 1"));
  EXPECT_TRUE(eventually([&] { return list().size() == 3; }));
  EXPECT_THAT(wick({"keep", "--release", "1"}).err, HasSubstr("no kept range has the id 1"));
  EXPECT_THAT(wick({"keep", "--since", epoch(old_)}).err, HasSubstr("already been merged"));
}

TEST_F(StoreCommand, KeepReachesIntoTheFutureAndRefusesWrongUsage) {
  EXPECT_GE(ask({"keep", "--since", "now", "--until", "+2h"})["range"]["until_ns"],
            (now_ + 2 * kHour) * 1'000'000'000);
  EXPECT_EQ(wick({"keep", "a note"}).status, 2);
  EXPECT_EQ(wick({"keep", "--since", "5m", "--until", "10m"}).status, 2);
  EXPECT_EQ(wick({"keep", "--since", "5m", "--release", "1"}).status, 2);
}

TEST_F(StoreCommand, StatusSaysWhenKeptFilesAloneAreTooLargeAndCountsEarlyDeletions) {
  fill(old_, 3);
  ask({"keep", "--since", epoch(old_), "--until", epoch(old_ + 60)});
  retention_.run_with({.max_size = 10}, 32 << 20);
  ASSERT_TRUE(eventually([&] { return retention_.status().state != "on"; }));
  EXPECT_THAT(retention_.status().state,
              HasSubstr("more than storage.max_size, 2 deleted before storage.max_age"));
  EXPECT_GT(retention_.status().cpu_time.count(), 0);
}

TEST_F(StoreCommand, PullCopiesWhatIsNewAndKeepsItsDetailWhenTheDaemonMerges) {
  fill(old_, 3);
  EXPECT_EQ(ask({"pull", copy_})["copied"], 4);
  merge();
  fill(now_ - 60, 1);
  const json again = ask({"pull", copy_});
  EXPECT_EQ(again["copied"], 1);
  EXPECT_EQ(again["present"], 2);
  expect_whole_copy();
}

TEST_F(StoreCommand, PullReplacesWindowsByAMergedFileThatHasMoreEvenIfInterrupted) {
  fill(old_, 2);
  ask({"pull", copy_});
  const std::string window = copy_ + "/" + list()[0].name;
  fill(old_ + 120, 2);
  merge();
  EXPECT_EQ(ask({"pull", copy_})["replaced"], 2);
  expect_whole_copy();

  // As if one pull had ended before its deletions, and another in the middle of a copy.
  folder_.write(window.substr(folder_.path().size() + 1), encode_pprof(windows_[1]));
  folder_.write("new/copy/.pull.incomplete", "half");
  EXPECT_EQ(ask({"top", copy_})["total"], totals_of(windows_)["cpu"]);
  fill(old_ + 30, 1);  // Within the merged file's time, and not in it.
  EXPECT_EQ(ask({"pull", copy_})["copied"], 1);
  expect_whole_copy();
}

TEST_F(StoreCommand, AWindowCountsOnceIfItIsNamedBesideTheMergedFileThatHoldsIt) {
  fill(old_, 2);
  const std::string name = list()[0].name;
  merge();
  const std::string window = store_folder_.write("profiles/" + name, encode_pprof(windows_[1]));
  EXPECT_EQ(ask({"top", window, profiles_ + "/" + list()[0].name})["total"],
            totals_of({windows_[1], windows_[2]})["cpu"]);
  EXPECT_EQ(ask({"top", window})["total"], totals_of({windows_[1]})["cpu"]);
}

TEST_F(StoreCommand, PullMoveThatIsKilledAgainAndAgainWhileTheDaemonMergesLosesAndDoublesNothing) {
  for (int i = 0; i < 6; ++i) fill(old_ + i * kHour, 8);
  for (size_t files = 1; files < 14; files += 3) {
    if (files == 7) retention_.run_with({}, 32 << 20);
    const Process pull({program_, "--socket", socket_, "pull", "--move", copy_});
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(120);
    while (list_folder(copy_).value().profiles.size() < files && !list().empty()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline) << pull.err();
      std::this_thread::yield();
    }
  }
  ask({"pull", "--move", copy_});
  expect_whole_copy();
  EXPECT_THAT(list(), testing::IsEmpty());
}

TEST_F(StoreCommand, PullMoveRepairsABadCopyAndLeavesKeptAndDamagedOriginals) {
  fill(old_, 3);
  const std::vector<StoredProfile> stored = list();
  ask({"keep", "--since", epoch(old_), "--until", epoch(old_ + 60)});
  ask({"pull", copy_});
  folder_.write("new/copy/" + stored[1].name, std::string(stored[1].bytes, 'x'));
  const StoredProfile damaged = store_->add(at(old_ + 180), std::chrono::seconds(60), "damaged").value();

  const Outcome outcome = wick({"pull", "--move", copy_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("3 there already, 3 removed from the store, 1 kept there"));
  EXPECT_THAT(outcome.err, HasSubstr(damaged.name));
  EXPECT_THAT(list(), testing::ElementsAre(stored[0], damaged));
  expect_whole_copy();
}

TEST_F(StoreCommand, PullLeavesACopyThatHasGainedNamesButMovesNothingForAWrongOne) {
  fill(old_, 2);
  ask({"pull", copy_});
  const auto rewrite = [this](const StoredProfile& stored, int64_t more) {
    Profile profile = load_profile(copy_ + "/" + stored.name);
    for (int i = 0; i < 100; ++i) profile.strings[profile.functions.back().name] += std::to_string(i * i);
    profile.values[0] += more;
    return folder_.write("new/copy/" + stored.name, encode_pprof(profile));
  };
  const std::string named = rewrite(list()[0], 0);
  const std::string before = read_file(named, SIZE_MAX).value();
  EXPECT_EQ(ask({"pull", copy_})["copied"], 0);
  rewrite(list()[1], 1);
  EXPECT_EQ(ask({"pull", "--move", copy_})["copied"], 1);
  EXPECT_EQ(read_file(named, SIZE_MAX).value(), before);
  expect_whole_copy();
}

TEST_F(StoreCommand, PullRefusesTheDaemonsOwnFolderAndOneThatAnotherPullHolds) {
  EXPECT_THAT(wick({"pull", "--move", profiles_}).err, HasSubstr("the daemon's own directory"));
  EXPECT_EQ(list().size(), 1);
  const Fd held = open_file(folder_.path()).value();
  ASSERT_EQ(::flock(held.get(), LOCK_EX), 0);
  EXPECT_THAT(wick({"pull", folder_.path()}).err, HasSubstr("another `wick pull`"));
}

}  // namespace
}  // namespace wick::test
