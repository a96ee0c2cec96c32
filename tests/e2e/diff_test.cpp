// Comparing real recordings of a program that got slower.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/load.h"

namespace wick::test {
namespace {

using nlohmann::json;

class Comparing : public testing::Test {
 protected:
  [[nodiscard]] std::string recorded(const std::string& name, const Words& words) const {
    const Outcome outcome = run(Words{wick_program(), "record", "-o", folder_ / name} + words);
    EXPECT_THAT(outcome.err, testing::HasSubstr("wrote"));
    return folder_ / name;
  }

  static json diff(const Words& words) {
    return json::parse(run(Words{wick_program(), "diff", "--json"} + words).out);
  }

  TempDir folder_;
};

TEST_F(Comparing, AFunctionThatDoubledComesFirstAndAnUntouchedOneIsNoise) {
  WICK_NEEDS_ROOT();
  const std::string before = recorded("before", {"--", workload("regresses"), "1"});
  const std::string after = recorded("after", {"--", workload("regresses"), "2"});
  const json rows =
      diff({"--hide", "vdso|libc|kernel|^(burn|spin|cpu_time|read_clock)$", before, after})["rows"];
  EXPECT_EQ(rows.at(0)["name"], "grows");
  EXPECT_EQ(rows.at(0)["significant"], true);
  EXPECT_NEAR(measured("new over base", rows[0]["new"].get<double>() / rows[0]["base"].get<double>()), 2,
              0.3);
  EXPECT_EQ(rows.at(1)["significant"], false) << rows;

  const std::string timed = recorded("timed", {"-d", "100ms", "--", "sh", "-c", until_wick_says("wrote")});
  const std::string interrupted = recorded("interrupted", {"--", "sh", "-c", "kill $PPID; exec sleep 30"});
  for (const std::string& stretch : {timed, interrupted})
    EXPECT_EQ(diff({before, stretch})["scaled_by"], "duration") << stretch;
}

}  // namespace
}  // namespace wick::test
