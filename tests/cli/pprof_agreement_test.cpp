// `top` and `butterfly` must give exactly the numbers of `go tool pprof -top` and `-peek`.
#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using Words = std::vector<std::string>;

// By "self NAME", "total NAME", "caller NAME" or "callee NAME". Amounts of 0 are left out.
using Amounts = std::map<std::string, int64_t>;

// Wick gives each address without a name a row, and pprof each module. Their totals cannot be compared, since
// one stack can hold several.
bool is_unnamed(const std::string& name) {
  return RE2::FullMatch(name, R"(.*\+0x[0-9a-f]+|\[.*\]|<unknown>)");
}

void add(Amounts& amounts, const std::string& role, const std::string& name, int64_t amount) {
  if (amount == 0) return;
  if (!is_unnamed(name)) amounts[role + " " + name] += amount;
  if (is_unnamed(name) && role == "self") amounts["self of unnamed addresses"] += amount;
}

class PprofAgreement : public CommandTest {
 protected:
  [[nodiscard]] json report(Words arguments) const {
    arguments.insert(arguments.end(), {"--json", "-n", "0", "--metric", metric_, path_});
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }

  [[nodiscard]] Words pprof(const std::string& view, const std::string& unit) const {
    const Outcome outcome =
        run({"go", "tool", "pprof", "-symbolize=none", "-nodefraction=0", "-edgefraction=0",
             "-sample_index=" + metric_, "-unit=" + unit, view, path_});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return absl::StrSplit(outcome.out, '\n');
  }

  // Compares every row of `top`, and the butterflies of the functions with the largest totals.
  void compare(const std::string& path, const std::string& metric) {
    SCOPED_TRACE(path + " " + metric);
    path_ = path;
    metric_ = metric;
    const json top = report({"top", "--sort", "total"});
    ASSERT_GT(top["total"], 0);
    Amounts ours;
    for (const json& row : top["rows"]) {
      for (const char* const role : {"self", "total"}) add(ours, role, row["name"], row[role]);
    }
    Amounts theirs;
    int64_t total = 0;
    for (const std::string& line : pprof("-top", top["unit"])) {
      int64_t self = 0;
      int64_t cumulative = 0;
      std::string name;
      RE2::PartialMatch(line, R"(^Showing nodes.* of (\d+)\w* total)", &total);
      if (!RE2::FullMatch(line, row_, &self, &cumulative, &name)) continue;
      add(theirs, "self", name, self);
      add(theirs, "total", name, cumulative);
    }
    EXPECT_EQ(top["total"], total);
    EXPECT_THAT(ours, testing::ContainerEq(theirs));

    std::map<std::string, Amounts> peeks = read_peeks(pprof("-peek=.", top["unit"]));
    size_t compared = 0;
    for (const json& row : top["rows"]) {
      if (is_unnamed(row["name"]) || ++compared > kMostButterflies) continue;
      EXPECT_THAT(butterfly(row["name"]), testing::ContainerEq(peeks[row["name"]])) << row["name"];
    }
    EXPECT_GT(compared, 2);
  }

 private:
  static constexpr size_t kMostButterflies = 12;

  [[nodiscard]] Amounts butterfly(const std::string& name) const {
    const json fields = report({"butterfly", name});
    Amounts amounts;
    for (const char* const role : {"self", "total"}) add(amounts, role, name, fields["function"][role]);
    for (const std::string role : {"caller", "callee"}) {
      for (const json& other : fields[role + "s"]) add(amounts, role, other["name"], other["total"]);
    }
    return amounts;
  }

  // A function's callers stand above its row and its callees below, between two rules.
  [[nodiscard]] std::map<std::string, Amounts> read_peeks(const Words& lines) const {
    const RE2 call(R"( +(\d+)\w* +\S+% \|   (.*?)(?: \(inline\))?)");
    std::map<std::string, Amounts> peeks;
    Amounts amounts;
    std::string function;
    for (const std::string& line : lines) {
      int64_t amount = 0;
      int64_t cumulative = 0;
      std::string name;
      if (line.starts_with("---")) {
        peeks[std::exchange(function, "")] = std::exchange(amounts, {});
      } else if (RE2::FullMatch(line, call, &amount, &name)) {
        add(amounts, function.empty() ? "caller" : "callee", name, amount);
      } else if (RE2::FullMatch(line, row_, &amount, &cumulative, &function)) {
        add(amounts, "self", function, amount);
        add(amounts, "total", function, cumulative);
      }
    }
    return peeks;
  }

  RE2 row_{R"( *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(?:\| )?(.*?)(?: \((?:partial-)?inline\))?)"};
  std::string path_;
  std::string metric_;
};

TEST_F(PprofAgreement, OnProfilesThatGoWrites) {
  const Outcome outcome = run({"go", "run", source_path("tests/cli/programs/profiles.go"), folder_.path()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  compare(folder_ / "cpu.pb.gz", "cpu");
  for (const char* const metric : {"alloc_objects", "inuse_space"}) compare(folder_ / "heap.pb.gz", metric);
  for (const char* const metric : {"contentions", "delay"}) compare(folder_ / "mutex.pb.gz", metric);
}

TEST_F(PprofAgreement, OnAStoredFileAndOnRecursionThroughInlining) {
  compare(source_path("tests/format_1/data/window.pb.gz"), "cpu");
  Sketch sketch;
  sketch.add("main;walk;visit>walk>walk;walk", {7}).add("main;walk;visit;walk;visit", {20});
  compare(folder_.write("a.pb.gz", encode_pprof(sketch.add("main;libc!0x40;walk", {100}).profile())), "cpu");
}

TEST_F(PprofAgreement, OnANewRecording) {
  WICK_NEEDS_ROOT();
  const std::string path = folder_ / "python.pb.gz";
  const Outcome outcome =
      wick({"record", "-o", path, "--", "sh", "-c",
            "python3 -c 'import json, time; time.sleep(0.05)'; ls -R /usr/include | sort"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const char* const metric : {"cpu", "blocked"}) compare(path, metric);
}

}  // namespace
}  // namespace wick::test
