#include "profile/pprof/gzip.h"
#include "tests/profile/import/imported.h"

namespace wick::test {
namespace {

std::string node(int id, const std::string& name, const std::string& more = "") {
  return fmt::format(
      R"({{"id":{},"callFrame":{{"functionName":"{}","url":"file:///a.js","lineNumber":4}}{}}})", id, name,
      more.empty() ? "" : "," + more);
}

std::string file(const std::vector<std::string>& nodes, const std::string& samples = "[2]",
                 const std::string& deltas = "[1]") {
  return fmt::format(R"({{"nodes":[{}],"startTime":5000000,"samples":{},"timeDeltas":{}}})",
                     absl::StrJoin(nodes, ","), samples, deltas);
}

std::vector<std::string> tree() {
  return {node(1, "(root)", R"("children":[2])"), node(2, "", R"("children":[3],"hitCount":4)"),
          node(3, "f", R"("hitCount":6,"positionTicks":[{"line":9,"id":77}])")};
}

TEST(Cpuprofile, ASampleLastsUntilTheNextInTime) {
  // At 100, 1100, 800 and 21100 microseconds.
  const std::string json = file(tree(), "[3,3,2,2]", "[100,1000,-300,20300]");
  for (const std::string& bytes : {json, gzip(json), "\xef\xbb\xbf\n" + json}) {
    const Profile profile = imported(bytes);
    EXPECT_EQ(columns_in(profile), "samples/count wall/nanoseconds");
    EXPECT_THAT(describe(profile), UnorderedElementsAre("(anonymous);f [2, 20700000] ms=5000-5010",
                                                        "(anonymous) [1, 300000] ms=5000-5010",
                                                        "(anonymous) [1, 0] ms=5020-5030"));
  }
}

TEST(Cpuprofile, NodesMayNameTheirParents) {
  EXPECT_THAT(places_in(imported(file({node(2, "g", R"("parent":7)"), node(7, "f")}))),
              ElementsAre("f /a.js:5 in [js]", "g /a.js:5 in [js]"));
}

TEST(Cpuprofile, WithoutTimesThereAreOnlyCounts) {
  EXPECT_THAT(describe(imported(file(tree(), "[]", "[]"))),
              UnorderedElementsAre("(anonymous) [4]", "(anonymous);f [6]"));
  EXPECT_THAT(describe(imported(file(tree(), "[3,3]", "[]"))), ElementsAre("(anonymous);f [2]"));
}

TEST(Cpuprofile, TheOldFormNestsItsNodes) {
  const Profile profile = imported(
      R"js({"head":{"functionName":"(root)","id":1,"children":[{"children":[{"functionName":"g","id":3}],)js"
      R"("functionName":"f","id":2}]},"startTime":5,"samples":[3,3],"timestamps":[5000100,5000400,5000900]})");
  EXPECT_THAT(describe(profile), ElementsAre("f;g [2, 300000] ms=5000-5010"));
}

TEST(Cpuprofile, WhatIsNoTreeIsRefused) {
  EXPECT_THAT(refusal_of(file({node(1, "a", R"("children":[2])"), node(2, "b", R"("children":[1])")})),
              HasSubstr("its own ancestor"));
  EXPECT_THAT(refusal_of(file({node(1, "a", R"("children":[2])"), node(2, "b", R"("children":[2])")})),
              HasSubstr("node 2 has two parents"));
  EXPECT_THAT(refusal_of(file({node(2, "a"), node(2, "b")})), HasSubstr("node 2 is defined twice"));
  EXPECT_THAT(refusal_of(file(tree(), "[9]")), HasSubstr("node 9 is used but not defined"));
}

TEST(Cpuprofile, BadSamplesAreRefused) {
  EXPECT_THAT(refusal_of(file(tree(), "[2,3]")), HasSubstr("1 times for 2 samples"));
  EXPECT_THAT(refusal_of(file(tree(), R"(["2"])")), HasSubstr("a value of another type"));
  for (const char* deltas : {"[1e300]", "[18446744073709551615]", "[-6000000]"})
    EXPECT_THAT(refusal_of(file(tree(), "[2]", deltas)), HasSubstr("time of sample 1 is out of range"));
  EXPECT_THAT(refusal_of(file(tree()).substr(0, 100)), HasSubstr("cut short or damaged at byte 101"));
}

TEST(Cpuprofile, HasLimits) {
  EXPECT_THAT(refusal_of(R"({"timeDeltas":[],"x":)" + std::string(100'000, '[')), HasSubstr("4096 levels"));
  // 8,000 leaves below a chain of 4,000 calls.
  std::vector<std::string> nodes{node(1, "f")};
  for (int id = 2; id <= 12'000; ++id)
    nodes.push_back(
        node(id, "f", fmt::format(R"("parent":{},"hitCount":{:d})", std::min(id - 1, 4000), id > 4000)));
  EXPECT_THAT(refusal_of(file(nodes, "[]", "[]")), HasSubstr("frames in all stacks"));
}

}  // namespace
}  // namespace wick::test
