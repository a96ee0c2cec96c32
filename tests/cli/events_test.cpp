#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/record/record_arguments.h"
#include "daemon/events/open.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

using EventsCommand = CommandTest;
using RecordArguments = CommandTest;

TEST_F(EventsCommand, ListsAnEventWithItsKindColumnAndPeriod) {
  const Outcome outcome = wick({"events"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("\npage-faults +software +page_faults +101  Page faults"));
}

TEST_F(EventsCommand, EveryListedEventOpensUnderItsName) {
  WICK_NEEDS_ROOT();
  const json listing = json::parse(wick({"events", "--all", "--json"}).out);
  ASSERT_FALSE(listing.at("events").empty());
  for (const json& row : listing.at("events")) {
    const Result<Event> event = find_counter(row.at("name").get<std::string>());
    ASSERT_OK(event);
    EXPECT_TRUE(open_on_this_thread(*event)) << event->name;
  }
}

TEST_F(EventsCommand, SaysWhyHardwareEventsAreMissing) {
  if (has_pmu()) GTEST_SKIP() << "this machine has a PMU";
  EXPECT_THAT(wick({"events"}).out,
              testing::AllOf(HasSubstr("# No hardware or cache events: this machine has no PMU"),
                             testing::Not(HasSubstr("cycles"))));
}

TEST_F(EventsCommand, WithoutRootItStillListsAndSaysSo) {
  WICK_NEEDS_ROOT();
  std::filesystem::copy_file(program_, folder_ / "wick");
  const Outcome outcome =
      run({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", folder_ / "wick", "events"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("\ncontext-switches "), HasSubstr(" root")));
}

Config config_of(const MeasureArguments& arguments) {
  Config config;
  EXPECT_TRUE(parse_measures(arguments, config));
  return config;
}

TEST_F(RecordArguments, ByDefaultCountersAreAutomaticAndTheThresholdIsAMillisecond) {
  EXPECT_TRUE(config_of({}) ==
              (Config{.sampling = {.follows_pids = true}, .off_cpu = {.enabled = true, .threshold = 1ms}}));
  EXPECT_FALSE(config_of({.counters = {"auto"}}).sampling.counters);
}

TEST_F(RecordArguments, FillTheConfig) {
  const Config config =
      config_of({.counters = {"cs, faults", "r1"}, .events = {"faults:7", "cs"}, .threshold = "50us"});
  EXPECT_THAT(config.sampling.counters.value(), ElementsAre("cs", "faults", "r1"));
  EXPECT_THAT(config.sampling.events, ElementsAre("faults:7", "cs"));
  EXPECT_EQ(config.off_cpu.threshold, 50us);
  EXPECT_THAT(config_of({.counters = {"none"}}).sampling.counters.value(), ElementsAre());
  EXPECT_FALSE(config_of({.no_off_cpu = true}).off_cpu.enabled);
}

TEST_F(RecordArguments, ABadOneIsWrongUsage) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"--counters", "cs,cylces"}, "--counters: unknown event \"cylces\""},
      {{"--counters", "none,cs"}, "cannot be part of a list"},
      {{"--counters", "cs,"}, "empty"},
      {{"--event", "cs:1", "--event", "context-switches"}, "same event"},
      {{"--event", "cycles:1"}, "flood"},
      {{"--threshold", "2s"}, "from 1us to 1s"},
      {{"--threshold", "1ms", "--no-off-cpu"}, "excludes"}};
  for (auto [arguments, cause] : cases) {
    arguments.insert(arguments.begin(), {"record", "-o", folder_ / "out"});
    arguments.insert(arguments.end(), {"--", "true"});
    const Outcome outcome = wick(arguments);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace wick::test
