#include "profile/import/folded.h"

#include "profile/import/import_limits.h"
#include "profile/pprof/gzip.h"
#include "tests/profile/import/imported.h"

namespace wick::test {
namespace {

TEST(Folded, EqualStacksAddUpInAColumnWithoutAUnit) {
  const Profile profile = imported("main;parse 30\nmain;print it 10\nmain;parse 20\n 40\n");
  EXPECT_EQ(columns_in(profile), "weight/");
  EXPECT_THAT(describe(profile), UnorderedElementsAre("main;parse [50]", "main;print it [10]", " [40]"));
  EXPECT_EQ(profile.period, 10);
  EXPECT_THAT(profile.metadata.lost, IsEmpty());
}

TEST(Folded, TheWayThatTextWasSavedDoesNotMatter) {
  for (const std::string& text :
       {std::string("a;b 1\r\nc 2\r\n"), std::string("a;b 1\rc 2"),
        std::string("\xef\xbb\xbf"
                    "a;b 1\n\xef\xbb\xbf"
                    "c 2\n"),
        std::string("a;b\t1\nc \t 2"), std::string("\n  a;b 1 \t\n \nc 2\n\n"),
        std::string("a;b; 1.0\nc 0.2e1\n"), std::string("# made in 2026\na;b 1\n#\nc 2\n"),
        gzip("a;b 1\nc") + gzip(" 2\n")}) {
    const Profile profile = imported(text);
    EXPECT_THAT(describe(profile), UnorderedElementsAre("a;b [1]", "c [2]")) << text;
    EXPECT_THAT(profile.metadata.lost, IsEmpty()) << text;
  }
}

TEST(Folded, ALineEndBetweenTwoPiecesIsCountedOnce) {
  LineFeeder lines(folded_parser(0));
  ASSERT_TRUE(lines.take("a 1\r"));
  EXPECT_THAT(lines.take("\na;b\n").error().message, testing::StartsWith("line 2: "));
}

TEST(Folded, NamesStayText) {
  EXPECT_THAT(describe(imported("{main};#1;f (a.rb:3);worker 7 12\n[unknown];<b>\x1b[2J;;x 1\n#define 2\n")),
              UnorderedElementsAre("{main};#1;f (a.rb:3);worker 7 [12]",
                                   "[unknown];<b>\x1b[2J;[unknown];x [1]", "#define [2]"));
}

TEST(Folded, MarksOfKindsAreNotPartOfNames) {
  EXPECT_THAT(places_in(imported("run_[j];get_[i];a_[x];read_[k] 1\n")),
              ElementsAre("run", "get", "a_[x]", "read in [kernel]"));
}

TEST(Folded, FractionsAreKeptToTheMillionth) {
  const Profile profile = imported("a 2\nb 0.25\nb 1.1\nc 1e-9\n");
  EXPECT_EQ(columns_in(profile), "weight/millionths");
  EXPECT_THAT(describe(profile), testing::IsSupersetOf({"a [2000000]", "b [1350000]"}));
  EXPECT_THAT(profile.metadata.lost, ElementsAre(Pair("weights_under_a_millionth", 1)));
}

TEST(Folded, WholeWeightsAreExactUntilTheyOverflow) {
  EXPECT_THAT(describe(imported("a 9223372036854775807\n")), ElementsAre("a [9223372036854775807]"));
  EXPECT_THAT(refusal_of("a 9223372036854775807\nb 1\n"), HasSubstr("line 2: the values add up to more"));
  EXPECT_THAT(refusal_of("a -9223372036854775808\n"), HasSubstr("line 1: the values add up to more"));
  EXPECT_THAT(refusal_of("a;b 99999999999999999999\n"), HasSubstr("is not a weight"));
  EXPECT_THAT(refusal_of("a 10000000000000\nb 0.5\n"), HasSubstr("too large to have fractions"));
}

TEST(Folded, AStackWithoutAWeightIsAnErrorAndOtherLinesAreCounted) {
  EXPECT_THAT(refusal_of("a;b 1\n\na;c 1,500\n"), HasSubstr("line 3: a folded stack ends in \"1,500\""));
  EXPECT_THAT(refusal_of("a;b 1\na;c\n"), HasSubstr("line 2"));
  EXPECT_THAT(refusal_of("a;b 1\na;c nan\n"), HasSubstr("line 2"));
  const Profile profile = imported("Sampling... Hit Ctrl-C to end.\na;b 1\na;\xe9t\xe9 2\n");
  EXPECT_THAT(profile.metadata.lost, ElementsAre(Pair("names_not_utf8", 1), Pair("unreadable_lines", 1)));
}

TEST(Folded, ADifferentialFileIsNotReadAsNamesThatEndInNumbers) {
  EXPECT_THAT(refusal_of("a;b 1 2\na;c 0 5\n"), AllOf(HasSubstr("two weights"), HasSubstr("wick diff")));
  EXPECT_THAT(refusal_of(" 3 5\nmain;a 100 10\nmain;b 20 200\n"), HasSubstr("two weights"));
  EXPECT_THAT(describe(imported("3 5\n")), ElementsAre("3 [5]"));
  EXPECT_THAT(describe(imported("a;b 1\t2\n")), ElementsAre("a;b 1 [2]"));
}

TEST(Folded, HasLimits) {
  const size_t most = import_limits::kFramesPerStack;
  EXPECT_EQ(imported(repeated("f;", most - 1) + "f 1").stacks.at(0).size(), most);
  EXPECT_THAT(refusal_of(repeated("f;", most) + "f 1"), HasSubstr("limit of 65536 frames"));
  EXPECT_THAT(refusal_of("a 1\na 1\n" + std::string(import_limits::kLineBytes, 'f') + " 1"),
              HasSubstr("line 3: it has more than the limit of 4194304 bytes in a line"));
}

TEST(Folded, ASmallGzipFileCannotClaimMuchMemory) {
  const std::string long_name = gzip(std::string(1 << 20, 'f'));
  std::string bomb = gzip("a 1\na 1\n");
  for (int i = 0; i < 200; ++i) bomb += long_name + gzip(fmt::format("{} 1\n", i));
  EXPECT_THAT(refusal_of(bomb), HasSubstr("bytes of names, stacks and samples"));
}

TEST(Folded, ACommentIsNoStackHoweverItEnds) {
  const Profile profile = imported("# generated; pid 1234\n# old;f 7\nmain;f 5\n");
  EXPECT_THAT(describe(profile), ElementsAre("main;f [5]"));
  EXPECT_THAT(profile.metadata.lost, ElementsAre(Pair("stacks_in_comments", 1)));
}

TEST(Folded, MostLinesOfTheWholeFileMustBeStacks) {
  const std::string half = repeated("main;f 5\n", 10'000) + repeated("some words\n", 10'000);
  EXPECT_THAT(describe(imported(half)), ElementsAre("main;f [50000]"));
  EXPECT_THAT(refusal_of(half + "more\n"), HasSubstr("only 10000 of its 20001 lines"));
}

}  // namespace
}  // namespace wick::test
