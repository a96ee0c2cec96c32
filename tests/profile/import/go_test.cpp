#include "tests/profile/import/imported.h"

namespace wick::test {
namespace {

constexpr const char* kFrames =
    "#\t0x4810\tmain.(*T[...]).wait+0x18\t\t/my src/a.go:6\n#\t0x4920\tmain.main+0x4\t/my src/b.go:9\n\n";

TEST(GoText, CountsKeepTheirFramesAndLabels) {
  const Profile profile =
      imported(fmt::format("goroutine profile: total 5\n5 @ 0x4700 0x4811 0x4921\n# labels: {}\n{}",
                           R"({"k":"v", "user":"a \"b\", c"})", kFrames));
  EXPECT_EQ(columns_in(profile), "goroutine/count");
  EXPECT_THAT(describe(profile), ElementsAre("main.main;main.(*T[...]).wait [5] k=v user=a \"b\", c"));
  EXPECT_THAT(places_in(profile),
              ElementsAre("main.main /my src/b.go:9", "main.(*T[...]).wait /my src/a.go:6"));
  EXPECT_THAT(profile.metadata.lost, IsEmpty());
}

TEST(GoText, CountsThatFallShortOfTheTitleAreALoss) {
  EXPECT_THAT(imported(std::string("goroutine profile: total 9\n5 @ 0x1\n") + kFrames).metadata.lost,
              ElementsAre(Pair("cut_off_stacks", 4)));
}

// Blocks of 1000 bytes at a rate of 1000 are sampled with the chance 1 - 1/e, so each stands for 1.58198.
TEST(GoText, HeapRecordsAreScaledByTheChanceOfTheirSize) {
  const auto heap = [](int twice_the_rate) {
    return imported(
        fmt::format("heap profile: 10: 10000 [100: 100000] @ heap/{}\n10: 10000 [100: 100000] @ 0x1\n{}"
                    "\n# runtime.MemStats\n# Alloc = 5\n",
                    twice_the_rate, kFrames));
  };
  EXPECT_EQ(columns_in(heap(2000)),
            "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes");
  EXPECT_THAT(heap(2000).values, ElementsAre(158, 158197, 15, 15819));
  EXPECT_THAT(heap(2).values, ElementsAre(100, 100000, 10, 10000));
  EXPECT_EQ(default_column_of(heap(2)), "inuse_space");
}

TEST(GoText, CyclesBecomeNanoseconds) {
  const std::string record = std::string("5000 3 @ 0x1\n") + kFrames;
  const Profile block = imported("--- contention:\ncycles/second=2500000000\n" + record);
  EXPECT_EQ(columns_in(block), "contentions/count delay/nanoseconds");
  EXPECT_THAT(block.values, ElementsAre(3, 2000));
  EXPECT_THAT(imported("--- mutex:\ncycles/second=2500000000\nsampling period=5\n" + record).values,
              ElementsAre(3, 2000));
  EXPECT_THAT(imported("--- mutex:\ncycles/second=1\nsampling period=0\n").samples, IsEmpty());
  EXPECT_THAT(refusal_of("--- mutex:\n" + record), HasSubstr("line 2: cycles/second is missing"));
  EXPECT_THAT(refusal_of(std::string("--- mutex:\ncycles/second=1\n90000000000 1 @ 0x1\n") + kFrames),
              HasSubstr("too large"));
}

TEST(GoText, ARecordWithoutNamesKeepsItsAddresses) {
  EXPECT_THAT(describe(imported(std::string("x profile: total 3\n1 @ 0x10 0x20\n2 @ 0x1\n") + kFrames)),
              testing::Contains("?;? [1]"));
}

TEST(GoText, ADamagedRecordIsAnError) {
  const std::string good = std::string("goroutine profile: total 5\n5 @ 0x1\n") + kFrames;
  EXPECT_THAT(refusal_of(good + "-1 @ 0x1\n"), HasSubstr("line 6: \"-1 @ 0x1\" is not a record"));
  EXPECT_THAT(refusal_of(good + good), HasSubstr("line 6: a second profile"));
  EXPECT_THAT(refusal_of(good + "1 @ 0x1\n# labels: {\"k\":\"v\n"),
              HasSubstr("line 7: a goroutine's labels"));
  EXPECT_THAT(refusal_of(good + "1 @ 0x1\n# labels: " + repeated(R"("k":"v")", 300)),
              HasSubstr("256 labels"));
}

TEST(GoDump, EqualGoroutinesAddUp) {
  const std::string stack =
      "main.(*T).wait(0x1, {0x2, 0x3})\n\t/src/a.go:6 +0x18\n...7 frames "
      "elided...\nmain.run(...)\n\t/src/a.go:9\n"
      "created by main.main in goroutine 1\n\t/src/a.go:20 +0x5a\n"
      "[originating from goroutine 1]:\nmain.main(...)\n\t/src/a.go:20 +0x5a\n\n";
  const Profile profile =
      imported("goroutine 7 [chan receive, 5 minutes]:\n" + stack + "goroutine 8 [chan receive]:\n" + stack +
               "goroutine 9 [running labels:{\"a\": \"b, c\"}]:\n"
               "\tgoroutine running on other thread; stack unavailable\n");
  EXPECT_THAT(
      describe(profile),
      UnorderedElementsAre("main.run;[elided];main.(*T).wait [2] created_by=main.main state=chan receive",
                           " [1] a=b, c state=running"));
  EXPECT_THAT(profile.metadata.lost, IsEmpty());
}

TEST(GoDump, TheTextAroundACrashIsCounted) {
  const Profile profile = imported(
      "SIGQUIT: quit\n\ngoroutine 1 gp=0xc0 m=nil [sleep]:\nmain.main()\n\t/a.go:3 +0x1 fp=0xc1 sp=0xc2 "
      "pc=0x4\n"
      "stopped (by a signal)\nexit status 2\n");
  EXPECT_THAT(places_in(profile), ElementsAre("main.main /a.go:3"));
  EXPECT_THAT(profile.metadata.lost, ElementsAre(Pair("unreadable_lines", 3)));
}

}  // namespace
}  // namespace wick::test
