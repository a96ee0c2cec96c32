// Sources that changed between builds, and which functions a report carries.
#include "tests/analysis/code/fixture.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::Pair;
using testing::UnorderedElementsAre;

const std::string head = "void work(volatile int* x) {\n";
const std::string hot = "  x[0] = 77;  // hot\n";
const std::string first = head + hot + "}\n";

class Builds : public CodeTest {
 protected:
  // Builds `source` as if `age` ago, and saves a profile of the next minute with samples on its hot line.
  std::string record(const std::string& source, std::chrono::minutes age, int64_t weight,
                     const std::string& name = "app", const Arguments& flags = {}) {
    const std::string program = folder_ / name + ".so";
    fs::rename(compile(source, flags), program);
    for (const std::string& file : {folder_ / "app/app.c", program}) fs::last_write_time(file, now_ - age);
    PlantedProfile planted(program);
    for (const auto& [address, text] : planted.instructions("work")) {
      if (text.find("0x4d") != std::string::npos) planted.add({address}, weight);
    }
    planted.profile().start = std::chrono::file_clock::to_sys(now_ - age + 1s);
    planted.profile().duration = 1min;
    save(planted);
    const std::string kept = folder_ / std::to_string(weight) + ".pb.gz";
    fs::rename(profile_, kept);
    return profile_ = kept;
  }

  // The text and the weight of each line with samples.
  std::vector<std::pair<json, int>> sampled(const Arguments& options = {}) {
    std::vector<std::pair<json, int>> lines;
    const json found = annotate("work", options);
    for (const json& line : found["lines"]) {
      if (line["total"] != 0) lines.emplace_back(line["text"], line["total"]);
    }
    return lines;
  }

  const json hot_ = hot.substr(0, hot.size() - 1);
  const fs::file_time_type now_ = std::chrono::file_clock::now();
};

TEST_F(Builds, OfAnEditedFileKeepTheirSamplesOffTheNewText) {
  for (const std::string& edited : {"// one\n// two\n" + first, head + "  x[1] = 1;\n" + hot + "}\n"}) {
    for (const char* const name : {"app", "renamed"}) {
      const std::string before = record(first, 60min, 3);
      record(edited, 30min, 5, name);
      EXPECT_THAT(sampled({before}), UnorderedElementsAre(Pair(hot_, 5), Pair(json(), 3))) << edited << name;
      EXPECT_THAT(warnings_, HasSubstr("app.c is not known to be the version that ran"));
    }
  }
}

TEST_F(Builds, GetTheirOwnTextsFromTheSourcePath) {
  const std::string before = record(first, 60min, 3);
  record(head + "  x[1] = 1;\n" + hot + "}\n", 30min, 5);
  fs::create_directory(folder_ / "old");
  folder_.write("old/app.c", first);
  EXPECT_THAT(sampled({before, "--source-path", "old"}), UnorderedElementsAre(Pair(hot_, 5), Pair(hot_, 3)));

  profile_ = before;
  EXPECT_THAT(sampled(), ElementsAre(Pair(json(), 3)));
  EXPECT_THAT(sampled({"--source-path", "old"}), ElementsAre(Pair(hot_, 3)));
}

TEST_F(Builds, ThatRanOnAfterTheEditAreKeptApartToo) {
  const std::string before = record(first, 10min, 3);
  record(head + "  x[1] = 1;\n" + hot + "}\n", 30min, 5);
  EXPECT_THAT(sampled({before}), UnorderedElementsAre(Pair(hot_, 5), Pair(json(), 3)));
}

TEST_F(Builds, OfOneTextAddUp) {
  const std::string before = record(first, 60min, 3, "one", {"-O2"});
  record(first, 60min, 5, "other");
  EXPECT_THAT(sampled({before}), ElementsAre(Pair(hot_, 8)));
}

TEST_F(Builds, KeepAFileThatWasTouchedButNotOneInWhichTheFunctionMoved) {
  record(first, 60min, 3);
  folder_.write("app/app.c", first);
  EXPECT_THAT(sampled(), ElementsAre(Pair(hot_, 3)));
  folder_.write("app/app.c", "// one\n" + first);
  EXPECT_THAT(sampled(), ElementsAre(Pair(json(), 3)));
}

using SavedCode = CodeTest;

TEST_F(SavedCode, HasTheTopFunctionOfEachMetricAndNoneOfTheLauncher) {
  PlantedProfile planted(built("gcc"));
  const auto run_in = [&](const std::string& program) {
    planted.sample_labels = {{.key = planted.string("pid"), .number = 7},
                             {planted.string("exe"), planted.string(program)}};
  };
  run_in("/usr/bin/wick");
  planted.add({planted.labels["recurse"]}, 1000);
  run_in(built("gcc"));
  planted.add({planted.labels["chain"]}, 30)
      .add({planted.labels["adds"]}, 20)
      .add({planted.labels["division"]}, 1);
  planted.profile().values.back() = 500;  // Of `cpu`.
  save(planted);
  const auto annotated = [&](const char* count) {
    return json::parse(wick({"report", "--json", "-o", "r.html", "--annotate", count}).out)["annotated"];
  };
  EXPECT_THAT(annotated("2"), ElementsAre("chain", "division"));
  EXPECT_THAT(annotated("30"), ElementsAre("chain", "division", "adds"));

  run_in("/usr/bin/wick");
  planted.use(built("gcc_unoptimised"));
  save(planted.add({planted.labels["chain"]}, 1));
  EXPECT_THAT(wick({"archive", "-o", "all.zip"}).out,
              testing::AllOf(HasSubstr(built("gcc")), Not(HasSubstr("unoptimised"))));
}

}  // namespace
}  // namespace wick::test
