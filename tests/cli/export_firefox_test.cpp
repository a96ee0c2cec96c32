#include <nlohmann/json.hpp>

#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class FirefoxExport : public CommandTest {
 protected:
  void load(const Profile& profile, std::vector<std::string> options = {}) {
    options.insert(options.end(), {"--format", "firefox", "-o", "-", "-"});
    options.insert(options.begin(), "export");
    const Outcome outcome = wick(options, encode_pprof(profile));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    loaded_ = json::parse(outcome.out);
  }

  [[nodiscard]] const json& cell(const char* table, const char* column, size_t row) const {
    return loaded_.at("shared").at(table).at(column).at(row);
  }
  [[nodiscard]] std::string text(size_t id) const { return loaded_.at("shared").at("stringArray").at(id); }
  [[nodiscard]] const json& thread(size_t id) const { return loaded_.at("threads").at(id); }

  // "main:1;parse:12", from the root on.
  [[nodiscard]] std::string stack(size_t id) const {
    const size_t frame = cell("stackTable", "frame", id);
    const size_t back = cell("stackTable", "prefixOffset", id);
    const json& line = cell("frameTable", "line", frame);
    return (back != 0 ? stack(id - back) + ";" : "") +
           text(cell("funcTable", "name", cell("frameTable", "func", frame))) +
           (line.is_null() ? "" : ":" + line.dump());
  }

  // Each as "TIME STACK WEIGHT CATEGORY", or "TIME" where the thread has no stack.
  [[nodiscard]] std::vector<std::string> samples(size_t id) const {
    const json& table = thread(id).at("samples");
    std::vector<std::string> rows;
    for (size_t i = 0; i < table.at("length"); ++i) {
      std::string& row = rows.emplace_back(fmt::format("{}", table.at("time").at(i).get<double>()));
      const json& leaf = table.at("stack").at(i);
      if (leaf.is_null()) continue;
      const size_t category = cell("frameTable", "category", cell("stackTable", "frame", leaf));
      row += fmt::format(" {} {} {}", stack(leaf), table.at("weight").at(i).get<double>(),
                         loaded_.at("meta").at("categories").at(category).at("name").get<std::string>());
    }
    return rows;
  }

  [[nodiscard]] double total(size_t id) const {
    double sum = 0;
    for (const double weight : thread(id).at("samples").at("weight")) sum += weight;
    return sum;
  }

  [[nodiscard]] std::string notes() const { return loaded_.at("meta").at("extra").dump(); }

  static Profile service() {
    const std::string main = "comm=app thread=app pid=7 tid=7 ";
    const std::string pool = "comm=app thread=po\"ol\n pid=7 tid=8 ";
    Sketch sketch({"cpu", "blocked", "runqueue"});
    sketch.add("main;parse:12>next:3", {10'000'000, 0, 0}, main + "ms=1001010-1001020");
    sketch.add("main;[kernel]!fault@[kernel]", {10'000'000, 0, 0}, main + "ms=1001000-1001010");
    sketch.add("main;[python]!load:4@/a.py", {10'000'000, 0, 0}, main + "ms=1002000-1002010");
    sketch.add("main;save:9", {0, 60'000'000, 0},
               pool + "stall=blocked wait=disk file=/db parked=no ms=1003005-1003065");
    sketch.add("main;idle", {0, 50'000'000, 0}, pool + "stall=blocked parked=yes ms=1004000-1004050");
    sketch.profile().metadata.episodes.push_back({EpisodeKind::kMark, at(1005), {}, "deployed"});
    return sketch.profile();
  }

  json loaded_;
};

TEST_F(FirefoxExport, HasEachThreadsSamplesInTimeOrderAndNothingBetweenThem) {
  load(service());
  EXPECT_EQ(loaded_.at("meta").at("startTime"), 1'000'000);
  EXPECT_EQ(loaded_.at("meta").at("product"), "Wick: cpu in steps of 10ms");
  EXPECT_EQ(thread(0).at("tid"), 7);
  EXPECT_EQ(thread(0).at("isMainThread"), true);
  EXPECT_EQ(thread(0).at("samples").at("weightType"), "tracing-ms");
  EXPECT_THAT(samples(0),
              ElementsAre("1000 main:1;fault:1 10 Kernel", "1010 main:1;parse:12;next:3 10 Native", "1020",
                          "2000 main:1;load:4 10 Script", "2010"));
  EXPECT_EQ(thread(0).at("samples").at("threadCPUDelta"), json({0, 10'000'000, 10'000'000, 0, 10'000'000}));
  EXPECT_EQ(text(cell("sources", "filename", cell("funcTable", "source", 0))), "src/main.c");
  EXPECT_EQ(text(cell("resourceTable", "name", cell("funcTable", "resource", 0))), "app");
}

TEST_F(FirefoxExport, AllColumnsOfATableHaveItsLength) {
  load(service());
  std::vector<json> tables(loaded_.at("shared").begin(), loaded_.at("shared").end());
  for (const json& track : loaded_.at("threads"))
    tables.insert(tables.end(), {track.at("samples"), track.at("markers")});
  std::erase_if(tables, std::mem_fn(&json::is_array));
  EXPECT_EQ(tables.size(), 13);
  for (const json& table : tables) {
    for (const json& column : table)
      EXPECT_TRUE(!column.is_array() || column.size() == table.at("length")) << table;
  }
}

TEST_F(FirefoxExport, StallsAndMarksAreMarkersWithTheirExactTimes) {
  load(service());
  EXPECT_EQ(thread(1).at("name"), "po\"ol\n");
  const json& stalls = thread(1).at("markers");
  EXPECT_EQ(stalls.at("startTime"), json({3005}));
  EXPECT_EQ(stalls.at("endTime"), json({3065}));
  EXPECT_EQ(text(stalls.at("name").at(0)), "Stall: blocked");
  EXPECT_EQ(stalls.at("data").at(0).at("file"), "/db");
  EXPECT_EQ(stack(stalls.at("data").at(0).at("cause").at("stack")), "main:1;save:9");
  EXPECT_THAT(notes(), HasSubstr("no markers for 1 stall of parked threads"));
  EXPECT_EQ(thread(2).at("markers").at("startTime"), json({5000}));
  EXPECT_EQ(thread(2).at("markers").at("data").at(0).at("text"), "deployed");
}

TEST_F(FirefoxExport, AWaitIsCutIntoStepsAndByTheFilters) {
  load(service(), {"--metric", "wall", "--label", "tid=8", "--since", "@1003.05", "--until", "@1004.01"});
  EXPECT_THAT(samples(0), ElementsAre("0 main:1;save:9 10 Blocked", "10 main:1;save:9 5 Blocked", "20", "950",
                                      "950 main:1;idle:1 10 Parked", "960"));
}

TEST_F(FirefoxExport, CoarseRowsAreNotShownAsFineOnes) {
  load(Sketch({"cpu"}, 1200, 120).add("f", {6'000'000'000}, "pid=7 time=1260 until=1320").profile());
  EXPECT_EQ(loaded_.at("meta").at("interval"), 60'000);
  EXPECT_THAT(samples(0), ElementsAre("60000 f:1 6000 Native", "120000"));

  Profile cut_short = Sketch().add("f", {10'000'000}, "pid=7 time=1001").profile();
  cut_short.duration = std::chrono::milliseconds(1050);
  load(cut_short);
  EXPECT_EQ(loaded_.at("meta").at("product"), "Wick: cpu in steps of 1s");

  load(Sketch()
           .add("f", {30'000'000}, "pid=7 time=1001")
           .add("g", {10'000'000}, "pid=7 ms=1001500-1001510")
           .profile());
  EXPECT_NEAR(total(0), 40, 1e-9);
  EXPECT_THAT(notes(), HasSubstr("75% of the total has a less exact time"));
}

TEST_F(FirefoxExport, LongWaitsTakeLargerStepsAndKeepTheirTotal) {
  load(Sketch({"blocked"}, 1000, 1'000'000)
           .add("f", {999'999'000'000'000}, "pid=7 tid=7 stall=blocked ms=1000000-1000999000")
           .profile());
  EXPECT_EQ(loaded_.at("meta").at("interval"), 10'000);
  EXPECT_NEAR(total(0), 999'999'000, 1e-3);
}

TEST_F(FirefoxExport, TakesCountsWithoutTimesOrThreads) {
  load(Sketch({"cycles"}, 0, 0).add("f", {3}, "comm=a").add("g", {1}, "comm=b").profile());
  EXPECT_EQ(loaded_.at("meta").at("product"), "Wick: cycles without times");
  EXPECT_EQ(thread(0).at("samples").at("weightType"), "samples");
  EXPECT_THAT(samples(0), ElementsAre("0 f:1 3 Native", "1000"));
  EXPECT_NE(thread(0).at("tid"), thread(1).at("tid"));
}

TEST_F(FirefoxExport, KeepsTheThreadsOfTwoHostsApart) {
  load(Sketch()
           .add("f", {1'000'000}, "host=a pid=7 tid=7")
           .add("f", {2'000'000}, "host=b pid=7 tid=7")
           .profile());
  EXPECT_EQ(thread(1).at("pid"), "b:7");
  EXPECT_NE(thread(0).at("tid"), thread(1).at("tid"));
  EXPECT_NEAR(total(1), 2, 1e-9);
}

}  // namespace
}  // namespace wick::test
