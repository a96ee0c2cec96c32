#include "daemon/config/values.h"

#include <gtest/gtest.h>

namespace wick::config_value {
namespace {

using namespace std::chrono_literals;

TEST(ConfigValue, ABooleanIsOneOfYamlsWords) {
  for (const char* text : {"true", "Yes", "ON"}) EXPECT_TRUE(boolean(text).value()) << text;
  for (const char* text : {"false", "No", "OFF"}) EXPECT_FALSE(boolean(text).value()) << text;
  for (const char* text : {"", "2", "flase"}) EXPECT_FALSE(boolean(text).has_value()) << text;
}

TEST(ConfigValue, TheLimitsOfADurationAreAllowed) {
  const auto read = duration(1ms, 1s);
  EXPECT_EQ(read("1ms").value(), 1ms);
  EXPECT_EQ(read("1s").value(), 1s);
  EXPECT_EQ(read("999us").error().fix, "choose a value from 1ms to 1s");
  EXPECT_FALSE(read("1001ms"));
}

}  // namespace
}  // namespace wick::config_value
