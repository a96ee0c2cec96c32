#include "web/server/tree_json.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/profile/sketch.h"

namespace wick::test {
namespace {

using nlohmann::json;

std::vector<int64_t> spread(const json& listed, size_t size, int64_t usual) {
  std::vector<int64_t> column(size, usual);
  for (size_t i = 0, node = 0; i < listed.size(); i += 2)
    column.at(node += listed[i].get<size_t>()) = listed[i + 1];
  return column;
}

// The weight of each stack, read as the header describes it.
std::map<std::string, int64_t> stacks_in(const CallTree& calls, int64_t total) {
  std::string text;
  append_tree_json(text, calls, total);
  const json tree = json::parse(text);
  const size_t size = tree["frames"].size();
  const std::vector<int64_t> up = spread(tree["up"], size, 1);
  const std::vector<int64_t> selves = spread(tree["selves"][0], size, 0);
  std::vector<std::string> paths(size);
  std::map<std::string, int64_t> stacks;
  for (size_t i = 1; i < size; ++i) {
    paths[i] =
        paths.at(i - up[i]) + ";" + tree["names"][tree["frames"][i].get<size_t>() / 8].get<std::string>();
    if (selves[i] != 0) stacks[paths[i]] += selves[i];
  }
  return stacks;
}

TEST(TreeJson, GivesBackEachStack) {
  CallTree calls("", TreeDirection::kTopDown);
  Sketch sketch;
  sketch.add("main;a;b", {1}).add("other", {-2}).add("main;c", {4}).add("main;a", {8});
  ASSERT_TRUE(calls.add(sketch.profile()));
  const std::map<std::string, int64_t> expected{
      {";main;a;b", 1}, {";other", -2}, {";main;c", 4}, {";main;a", 8}};
  EXPECT_EQ(stacks_in(calls, 11), expected);
}

TEST(TreeJson, WhatATreeForgotIsNotItsCallersOwn) {
  CallTree calls("", TreeDirection::kTopDown, 8);
  Sketch sketch;
  sketch.add("main;heavy", {100}).add("main", {50});
  for (int i = 0; i < 6; ++i) sketch.add(fmt::format("main;light{}", i), {1});
  ASSERT_TRUE(calls.add(sketch.profile()));
  const std::map<std::string, int64_t> expected{
      {";main;heavy", 100}, {";main", 50}, {";main;[light calls]", 6}};
  EXPECT_EQ(stacks_in(calls, 156), expected);
}

}  // namespace
}  // namespace wick::test
