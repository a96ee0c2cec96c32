// Summaries change no answer.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "analysis/reports/call_tree.h"
#include "profile/pprof/pprof.h"
#include "profile/store/profile_folder.h"
#include "tests/daemon/made_up/must.h"
#include "tests/profile/sketch.h"
#include "tests/summaries/made_up_history.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using Question = std::pair<std::string, Parameters>;

constexpr int kHours = 14;
constexpr int64_t kStart = MadeUpHistory::kStart;

class Asker {
 public:
  explicit Asker(uint64_t seed) : random_(seed) {}

  Question next(const std::string& route) {
    Parameters given;
    add_range(given, "", route == "explain");
    maybe(given, "metric",
          {"cpu", "blocked", "wall", "off-cpu", "runqueue", "samples", "overrun", "cycles", "rss_growth",
           "rss"},
          2);
    for (int i = 0; i < 2; ++i) {
      maybe(given, "label",
            {"comm=app", "comm=a*", "comm=a-very-long-name", "comm!=db", "unit=app.service", "pod=p1",
             "container=c*", "wait=futex", "wait!=sleep", "env=prod", "parked=no", "host=one", "pid=20"},
            5);
    }
    maybe(given, "focus", {"walk", "libc", "src/plan", "0x40", "kernel", "^app$"}, 4);
    maybe(given, "ignore", {"next", "db"}, 8);
    maybe(given, "hide", {"parse"}, 20);
    if (random_() % 3 != 0) maybe(given, "frames", {"script", "script", "app"}, 1);
    maybe(given, "no_parked", {"1"}, 4);
    maybe(given, "group", {"unit", "wait", "container", "host", "process"}, 2);
    maybe(given, "by", {"module", "comm", "wait", "unwind", "pod", "line", "thread"}, 2);
    maybe(given, "step", {"1m", "7m", "1h", "90s"}, 3);
    maybe(given, "min", {"500ms", "2s"}, 3);
    maybe(given, "kind", {"blocked", "running"}, 3);
    maybe(given, "invert", {"1"}, 3);
    if (route == "compare") add_range(given, "base_", false);
    return {route, given};
  }

 private:
  void maybe(Parameters& given, const char* name, std::initializer_list<const char*> choices, int one_in) {
    if (random_() % one_in == 0) given.emplace(name, choices.begin()[random_() % choices.size()]);
  }

  // On an hour, a minute, a second or a millisecond.
  void add_range(Parameters& given, const std::string& prefix, bool is_long) {
    const auto moment = [this](int first_hour, int hours) {
      const int64_t unit = std::array{3'600'000, 60'000, 1000, 1}[random_() % 4];
      const int64_t ms =
          (first_hour * 3'600'000L + static_cast<int64_t>(random_() % (hours * 3'600'000L))) / unit * unit;
      return fmt::format("@{}.{:03}", kStart + ms / 1000, ms % 1000);
    };
    const int middle = 1 + static_cast<int>(random_() % (kHours - 1));
    if (random_() % 5 != 0) given.emplace(prefix + "since", moment(0, is_long ? 4 : middle));
    // Without an end, the gap up to the present would differ from one answer to the next.
    given.emplace(prefix + "until", is_long ? moment(kHours - 1, 2) : moment(middle, kHours + 2 - middle));
  }

  std::mt19937_64 random_;
};

std::vector<json> answers(const std::vector<std::string>& folders, const std::vector<Question>& questions) {
  std::vector<json> all;
  all.reserve(questions.size());
  for (const auto& [route, parameters] : questions) all.push_back(answer(folders, route, parameters));
  return all;
}

void expect_same(const std::vector<json>& expected, const std::vector<json>& got,
                 const std::vector<Question>& questions) {
  for (size_t i = 0; i < questions.size(); ++i)
    EXPECT_TRUE(expected[i] == got[i]) << testing::PrintToString(questions[i]) << "\n"
                                       << first_differences(expected[i], got[i]);
}

// Leaves what a listing shows of each as it was, so that only a reading can tell.
void blank_out(const MadeUpHistory& history) {
  for (const StoredProfile& file : history.files()) {
    const std::string path = history.folder() + "/" + file.name;
    const fs::file_time_type written = fs::last_write_time(path);
    std::fstream(path).seekp(static_cast<std::streamoff>(file.bytes - 8)) << "xxxx";
    fs::last_write_time(path, written);
  }
}

class RandomQueries : public testing::TestWithParam<const char*> {};

TEST_P(RandomQueries, HaveTheSameAnswersWithAndWithoutSummaries) {
  const std::string route = GetParam();
  const uint64_t seed =
      testing::UnitTest::GetInstance()->random_seed() * (GTEST_FLAG_GET(shuffle) ? 1 : 0) + 1;
  const MadeUpHistory history(seed, kHours);
  Asker asker(seed + route.size());
  std::vector<Question> questions{{route, {{"frames", "script"}}}};
  if (route == "compare") questions[0].second.emplace("base_until", fmt::format("@{}", kStart + 7200));
  while (questions.size() < (route == "explain" ? 10 : 40)) questions.push_back(asker.next(route));
  const std::vector<json> expected = answers({history.folder()}, questions);
  EXPECT_GT(std::ranges::count_if(expected, &json::is_object), std::ssize(questions) / 2);

  history.summarize(100'000);
  ASSERT_GT(history.summaries().size(), 3);
  expect_same(expected, answers({history.folder()}, questions), questions);
  history.summarize();
  ASSERT_LE(history.summaries().size(), 3);
  expect_same(expected, answers({history.folder()}, questions), questions);

  // They did come from summaries: only the heap traces are read.
  blank_out(history);
  if (route == "explain") questions[0].second.emplace("label", "comm=none");  // A finding reads its evidence.
  const json blind = answer({history.folder()}, route, questions[0].second);
  const json& header = route == "compare" ? blind.at("new") : blind;
  EXPECT_GT(header.at("profiles"), history.files().size() * 9 / 10);
}

INSTANTIATE_TEST_SUITE_P(Each, RandomQueries,
                         testing::Values("top", "profile", "timeline", "compare", "stalls", "explain"));

TEST(Summaries, NameTheHostsOfSeveralFolders) {
  const MadeUpHistory one(1, 2, "one");
  const MadeUpHistory two(2, 2, "two");
  const TempDir both;
  for (const MadeUpHistory* history : {&one, &two})
    fs::rename(history->folder(), both / (history == &one ? "a" : "b"));
  const std::vector<Question> questions{{"top", {{"by", "host"}, {"metric", "wall"}}},
                                        {"profile", {{"label", "host=two"}}},
                                        {"timeline", {{"group", "host"}, {"step", "10m"}}},
                                        {"stalls", {}}};
  const std::vector<json> expected = answers({both.path()}, questions);
  ASSERT_EQ(expected[0]["rows"].size(), 2);
  for (const char* name : {"a", "b"}) {
    fs::rename(both / name, one.folder());
    one.summarize();
    fs::rename(one.folder(), both / name);
  }
  expect_same(expected, answers({both.path()}, questions), questions);
}

const std::vector<Question>& one_of_each_section() {
  static const std::vector<Question> questions{{"top", {{"metric", "wall"}}}, {"timeline", {{"step", "5m"}}}};
  return questions;
}

TEST(Summaries, ChangeNoAnswerWithAFlippedBitOrCutShortAndAreMadeAgain) {
  const MadeUpHistory history(3, 1);
  const std::vector<Question>& questions = one_of_each_section();
  const std::vector<json> expected = answers({history.folder()}, questions);
  history.summarize();
  const std::string path = history.summaries().at(0);
  const std::string sound = read_file(path, SIZE_MAX / 2).value();
  std::mt19937_64 random(1);
  for (size_t round = 0; round < 60; ++round) {
    std::string damaged = sound;
    const size_t place = round < 20 ? round : random() % sound.size();
    damaged[place] = static_cast<char>(damaged[place] ^ 1 << random() % 8);
    if (round % 6 == 5) damaged.resize(place);
    std::ofstream(path) << damaged;
    expect_same(expected, answers({history.folder()}, questions), questions);
    EXPECT_EQ(history.summarize().made, history.files().size());
    ASSERT_EQ(read_file(path, SIZE_MAX / 2), sound);
  }
}

TEST(Summaries, DoNotAnswerForAFileThatWasRewrittenOrDeleted) {
  const MadeUpHistory history(4, 1);
  history.summarize();
  const std::vector<StoredProfile> files = history.files();
  const std::string path = history.folder() + "/" + files[2].name;
  Profile renamed = decode_pprof(read_file(path, SIZE_MAX / 2).value()).value();
  std::ranges::replace(renamed.strings, std::string("main"), std::string("mein"));
  std::ofstream(path) << encode_pprof(renamed);
  fs::remove(history.folder() + "/" + files[4].name);

  const std::vector<Question>& questions = one_of_each_section();
  const std::vector<json> stale = answers({history.folder()}, questions);
  EXPECT_THAT(stale[0].dump(), testing::HasSubstr("mein"));
  EXPECT_EQ(history.summarize().made, 1);
  expect_same(stale, answers({history.folder()}, questions), questions);
  history.delete_summaries();
  expect_same(stale, answers({history.folder()}, questions), questions);
}

// Two days of 30,000 calls each. `sudden` is heavy on the second, and among the lightest on the first.
// With scripts, it and the other heavy calls are light until they are folded.
class LongTree : public testing::TestWithParam<const char*> {
 protected:
  LongTree() {
    std::mt19937_64 random(1);
    for (const int64_t start : {kStart, kStart + 86'400}) {
      Sketch sketch({"cpu"}, start);
      sketch.profile().metadata.rates = {{at(start), 99}};
      const std::string labels = fmt::format("comm=app time={}", start);
      const auto add = [&](int way, const std::string& calls, int64_t amount) {
        const bool has_script = frames_ == "script" && way % 7 != 1;
        sketch.add((has_script ? fmt::format("node!start{};[js]!main@/a.js;", way) : "main;") + calls,
                   {amount}, labels);
      };
      for (int i = 0; i < 15'000; ++i)
        add(i % 3000, fmt::format("a{};b{};c{}", i % 20, i, random() % 100),
            1 + static_cast<int64_t>(random() % 100));
      for (int i = 0; i < (start == kStart ? 1 : 1000); ++i) add(7 * i, "sudden", start == kStart ? 7 : 500);
      folder_.write(profile_name(at(start), 60s), encode_pprof(sketch.profile()));
    }
  }

  void summarize() const {
    must(SummaryKeeper(folder_.path(), {})
             .run(list_folder(folder_.path()).value().profiles, {.finishes = true}, {}));
  }

  TempDir folder_;
  std::string frames_ = GetParam();
};

INSTANTIATE_TEST_SUITE_P(Frames, LongTree, testing::Values("all", "script"));

TEST_P(LongTree, HasExactRowsAboveItsLeastShare) {
  const auto read = [this] {
    const Query query = parse_query({.frames = frames_}, false, {}).value();
    return read_call_tree({.paths = {folder_.path()}, .query = query}, TreeDirection::kTopDown,
                          {.min_share = 0.01})
        .value()
        .first;
  };
  const auto lines = [](const Tree& tree) {
    std::vector<std::string> all;
    all.reserve(tree.rows.size());
    for (const TreeRow& row : tree.rows)
      all.push_back(fmt::format("{} {} {} {} {}", row.depth, row.name, row.self, row.total, row.cut));
    return all;
  };
  const Tree whole = read();
  summarize();
  const Tree cut = read();
  EXPECT_THAT(lines(cut), testing::Contains("3 sudden 500007 500007 0"));
  EXPECT_EQ(lines(cut), lines(whole));
  EXPECT_EQ(cut.uncertainty, 0);
  EXPECT_TRUE(cut.may_repeat_cut_calls && !whole.may_repeat_cut_calls);
  EXPECT_GE(cut.cut_calls, whole.cut_calls);
}

TEST_P(LongTree, InTheViewerKeepsItsTotalAndItsTableAndSaysWhatIsCut) {
  const json whole = answer({folder_.path()}, "profile", {{"frames", frames_}});
  summarize();
  for (const char* rough : {"", "1"}) {
    const json cut = answer({folder_.path()}, "profile", {{"rough", rough}, {"frames", frames_}});
    EXPECT_EQ(cut.contains("rough"), *rough != 0);
    EXPECT_TRUE(cut["rows"] == (cut.contains("rough") ? json::array() : whole["rows"]));
    EXPECT_LT(cut["tree"].size(), whole["tree"].size());
    int64_t total = 0;
    for (const json& selves : cut["tree"]) total += selves[0].get<int64_t>();
    EXPECT_EQ(total, whole["total"]);
    for (const auto& [path, selves] : whole["tree"].items()) {
      const int64_t shown = cut["tree"].contains(path) ? cut["tree"][path][0].get<int64_t>() : 0;
      ASSERT_LE(selves[0].get<int64_t>() - shown, cut["uncertainty"]) << path;
    }
    if (!cut.contains("rough")) {
      EXPECT_LT(cut["uncertainty"], total / 1000);
    }
  }
}

}  // namespace
}  // namespace wick::test
