// `wick why`, `wick explain` and deploys under a default daemon. scripts/drill has many more incidents.
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/e2e/daemon.h"
#include "tests/e2e/row_lock.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::string place_of(const json& hop) {
  const size_t own = hop["own_frame"];
  const json& source = hop["sources"][own];
  return hop["frames"][own].get<std::string>() + "@" +
         std::filesystem::path(source["file"].get<std::string>()).filename().string() + ":" +
         source["line"].dump();
}

TEST(Why, ARowLockLeadsThroughBothBackendsToItsHolder) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  RowLock database(folder);
  ASSERT_NO_FATAL_FAILURE(database.await_start());
  const json pids = json::parse(database.out());
  const Daemon daemon(only(database));
  const Words why{"why", "--pid", pids["client"].dump(), "--min", "2s"};
  ASSERT_TRUE(eventually([&] { return !daemon.json(why)["chains"].empty(); }));
  database.signal(SIGUSR1);
  ASSERT_TRUE(eventually([&] { return database.out().ends_with("done\n"); })) << database.err();

  const json hops = daemon.json(why)["chains"][0]["hops"];
  ASSERT_EQ(hops.size(), 4U) << daemon.wick(why).out;
  EXPECT_THAT(place_of(hops[0]), testing::StartsWith("transfer@row_lock.py:"));
  EXPECT_EQ(hops[1]["pid"], pids["backend"]);
  EXPECT_THAT(hops[1]["text"], HasSubstr("for a lock"));
  EXPECT_EQ(hops[2]["comm"], "postgres");
  EXPECT_EQ(hops[3]["pid"], database.pid());
  EXPECT_EQ(place_of(hops[3]), frame_at("main", "tests/programs/row_lock.py", "Holds the row."));
  database.signal(SIGUSR1);
  EXPECT_EQ(database.wait().status, 0);
}

TEST(PortableWhy, ADeadlockShowsItsCycleAndIsTheFirstFinding) {
  WICK_NEEDS_ROOT();
  const Held load({workload("deadlock")});
  const Daemon daemon(only(load));
  load.release();
  ASSERT_TRUE(eventually([&] { return load.out().starts_with("ready"); }));
  load.signal(SIGUSR1);
  const Words why{"why", "--label", "wait=lock", "--label", "thread=merger", "--min", "2s"};
  ASSERT_TRUE(eventually([&] { return !daemon.json(why)["chains"].empty(); }));
  const json chain = daemon.json(why)["chains"][0];
  ASSERT_EQ(chain["cycle"], 0) << daemon.wick(why).out;
  EXPECT_EQ(place_of(chain["hops"][0]),
            frame_at("merge_segments", "tests/programs/deadlock.c", "merger waits"));
  EXPECT_EQ(place_of(chain["hops"][1]),
            frame_at("flush_journal", "tests/programs/deadlock.c", "flusher waits"));
  EXPECT_EQ(chain["hops"][1]["guess"], false);
  EXPECT_EQ(daemon.json({"explain"})["findings"].at(0)["kind"], "hung");
}

TEST(Deploys, ARestartWithANewBuildIdIsListedAndCompared) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  Parent parent;
  const Daemon daemon(only(parent));
  for (const char* build : {"split", "split_static"}) {
    std::filesystem::remove(folder / "service");
    std::filesystem::copy_file(workload(build), folder / "service");
    parent.run(Words{"timeout", "--foreground", "4"} + lasting_split(folder / "service"));
  }
  const json deploys = daemon.json({"processes"})["deploys"];
  ASSERT_EQ(deploys.size(), 1U);
  EXPECT_THAT(run({"readelf", "-n", workload("split_static")}).out,
              HasSubstr(deploys[0]["build_id"].get<std::string>()));
  const json diff = daemon.json({"diff", "--deploy", "service", "--metric", "wall", "--by", "pid"});
  EXPECT_THAT(diff["vanished"], testing::ElementsAre(deploys[0]["old_pid"].dump()));
  EXPECT_THAT(diff["appeared"], testing::ElementsAre(deploys[0]["pid"].dump()));
}

}  // namespace
}  // namespace wick::test
