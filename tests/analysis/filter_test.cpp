#include "analysis/query/filter.h"

#include <gmock/gmock.h>

#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::sys_seconds;
using testing::ElementsAre;

Query between(int64_t since, int64_t until) {
  return {.range = {sys_seconds(std::chrono::seconds(since)), sys_seconds(std::chrono::seconds(until))}};
}

Profile filtered(Profile profile, const Query& query) {
  Filter::compile(query).value().apply(profile);
  return profile;
}

TEST(Filter, ARangeIncludesItsStartAndNotItsEnd) {
  Sketch sketch;
  for (int second = 1; second <= 4; ++second)
    sketch.add("f", {second}, fmt::format("time={}", 1000 + second));
  sketch.profile().metadata.rates = {{at(1000), 99}, {at(1001), 49}, {at(1003), 19}, {at(1030), 99}};
  const Profile profile = filtered(sketch.profile(), between(1002, 1004));
  EXPECT_THAT(profile.values, ElementsAre(2, 3));
  EXPECT_EQ(profile.start, at(1002));
  EXPECT_EQ(profile.duration, 2s);
  EXPECT_THAT(profile.metadata.rates, ElementsAre(RateChange{at(1001), 49}, RateChange{at(1003), 19}));
}

TEST(Filter, ALongWaitKeepsItsShareOfTheRange) {
  const Profile wait = Sketch({"blocked"}).add("f", {40'000}, "time=1010 until=1050").profile();
  EXPECT_THAT(describe(filtered(wait, between(1020, 1030))), ElementsAre("f [10000] time=1020 until=1030"));
  EXPECT_THAT(filtered(wait, between(0, 2000)).values, ElementsAre(40'000));
  EXPECT_THAT(filtered(wait, between(1050, 1060)).values, ElementsAre());
}

TEST(Filter, PartOfAMergedMinuteIsMarkedAsAnEstimate) {
  Sketch sketch({"cpu", "blocked"}, 1200, 180);
  sketch.add("f", {60, 0}, "comm=busy time=1200 until=1260")
      .add("f", {60, 0}, "comm=busy time=1260 until=1320");
  sketch.add("g", {0, 60}, "comm=idle time=1320 until=1380");
  const auto episodes = [&](Query query) {
    query.labels = {{"comm", "idle"}};
    return filtered(sketch.profile(), query).metadata.episodes;
  };
  EXPECT_THAT(episodes(between(1250, 1320)), ElementsAre(Episode{EpisodeKind::kAveraged, at(1250), 10s}));
  EXPECT_THAT(episodes(between(1260, 1320)), ElementsAre());
  EXPECT_THAT(episodes(between(1330, 1340)), ElementsAre());
}

TEST(Filter, SharesOfAdjacentRangesAddUpExactly) {
  const Profile wait = Sketch({"blocked"}).add("f", {INT64_MAX - 3}, "time=1010 until=1017").profile();
  int64_t sum = 0;
  for (int second = 1010; second < 1017; ++second)
    sum += filtered(wait, between(second, second + 1)).values.at(0);
  EXPECT_EQ(sum, INT64_MAX - 3);
}

TEST(Filter, SamplesWithoutATimeGoWithTheirProfile) {
  Profile profile = Sketch().add("f", {1}).profile();
  EXPECT_THAT(filtered(profile, between(1059, 1100)).values, ElementsAre(1));
  EXPECT_FALSE(Filter::compile(between(1060, 1100))->apply(profile));
  EXPECT_THAT(profile.values, ElementsAre());
}

std::vector<int64_t> with_label(const Profile& profile, const std::string& key, const std::string& pattern) {
  return filtered(profile, {.labels = {{key, pattern}}}).values;
}

TEST(Filter, AFullNameFindsWhatLinuxLeftOfIt) {
  Sketch sketch;
  sketch.add("f", {1},
             "comm=payment-gateway exe=/usr/bin/python3 thread=grpc-default-ex lock=payment-gateway");
  sketch.add("f", {2}, "comm=payment-gatewa waker=payment-gateway");
  sketch.add("f", {3}, "comm=" + std::string("обработчик").substr(0, 15) + " preempted_by=payment-gateway");
  const Profile& profile = sketch.profile();
  for (const char* const name :
       {"payment-gateway-server", "payment-gateway-s*", "pa[xy]ment\\-gatewa?-server"})
    EXPECT_THAT(with_label(profile, "comm", name), ElementsAre(1)) << name;
  EXPECT_THAT(with_label(profile, "thread", "grpc-default-executor-7"), ElementsAre(1));
  EXPECT_THAT(with_label(profile, "waker", "payment-gateway-server"), ElementsAre(2));
  EXPECT_THAT(with_label(profile, "preempted_by", "payment-gateway-server"), ElementsAre(3));
  EXPECT_THAT(with_label(profile, "comm", "обработчик"), ElementsAre(3));
  EXPECT_THAT(with_label(profile, "comm", "*-server"), ElementsAre());
  EXPECT_THAT(with_label(profile, "lock", "payment-gateway-server"), ElementsAre());
  EXPECT_THAT(filtered(profile, {.labels = {{"comm", "payment-gateway-server", true}}}).values,
              ElementsAre(2, 3));
}

TEST(Filter, AWholeThreadNameIsNotTakenForACutOne) {
  Sketch sketch;
  sketch.add("f", {1}, "thread=http-nio-8080-exec-1");
  sketch.add("f", {2}, "thread=http-nio-8080-exec-12");
  EXPECT_THAT(with_label(sketch.profile(), "thread", "http-nio-8080-exec-12"), ElementsAre(2));
  EXPECT_THAT(with_label(sketch.profile(), "thread", "http-nio-8080-e*-7"), ElementsAre());
}

TEST(Filter, TheProgramTellsApartNamesThatWereCutToTheSame) {
  Sketch sketch;
  sketch.add("f", {1}, "comm=payment-gateway exe=/opt/payment-gateway-server");
  sketch.add("f", {2}, "comm=payment-gateway exe=/opt/payment-gateway-worker-1.2");
  sketch.add("f", {3}, "comm=payment-gateway exe=/opt/payment-gateway");
  const Profile& profile = sketch.profile();
  EXPECT_THAT(with_label(profile, "comm", "payment-gateway-server"), ElementsAre(1));
  EXPECT_THAT(with_label(profile, "comm", "*-server"), ElementsAre(1));
  EXPECT_THAT(with_label(profile, "comm", "payment-gateway-worker"), ElementsAre(2));
  EXPECT_THAT(with_label(profile, "comm", "payment-gateway"), ElementsAre(1, 2, 3));
}

TEST(Filter, ConditionsOnOneKeyAreChoicesAndKeysMustAllHold) {
  Sketch sketch;
  sketch.add("f", {1}, "comm=nginx pid=7 wait=lock").add("f", {2}, "comm=nginx pid=77 wait=poll");
  sketch.add("f", {3}, "comm=[odd] pid=0").add("f", {4});
  const auto select = [&](std::vector<LabelCondition> labels) {
    return filtered(sketch.profile(), {.labels = std::move(labels)}).values;
  };
  EXPECT_THAT(select({{"pid", "7"}, {"pid", "0"}}), ElementsAre(1, 3));
  EXPECT_THAT(select({{"comm", "ng*"}, {"wait", "poll"}}), ElementsAre(2));
  EXPECT_THAT(select({{"comm", "[odd]"}}), ElementsAre(3));
  EXPECT_THAT(select({{"wait", "poll", true}, {"wait", "lock", true}}), ElementsAre(3, 4));
}

TEST(Filter, FocusAndIgnoreMatchFunctionsFilesModulesAndAddresses) {
  Sketch sketch;
  sketch.add("main;parse>next", {1}).add("main;print;libc!write", {2}).add("main;0x40", {3});
  EXPECT_THAT(filtered(sketch.profile(), {.focus = "^next$"}).values, ElementsAre(1));
  EXPECT_THAT(filtered(sketch.profile(), {.focus = "src/print\\.c"}).values, ElementsAre(2));
  EXPECT_THAT(filtered(sketch.profile(), {.focus = "app\\+0x40"}).values, ElementsAre(3));
  EXPECT_THAT(filtered(sketch.profile(), {.focus = "main", .ignore = "libc"}).values, ElementsAre(1, 3));
}

TEST(Filter, HidingAFrameGivesItsTimeToItsCaller) {
  Sketch sketch;
  sketch.add("main;parse>next", {1}).add("main;libc!write", {2}).add("next", {3}).add("next;leaf", {4});
  EXPECT_THAT(describe(filtered(sketch.profile(), {.hide = "next|libc"})),
              ElementsAre("leaf [4]", "main [2]", "main;parse [1]"));
  EXPECT_THAT(describe(filtered(sketch.profile(), {.focus = "write", .hide = "write"})),
              ElementsAre("main [2]"));
}

TEST(Filter, ABadPatternNamesItsOption) {
  EXPECT_THAT(Filter::compile({.ignore = "operator("}).error().message, testing::HasSubstr("--ignore"));
}

}  // namespace
}  // namespace wick::test
