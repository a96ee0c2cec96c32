// Walks that seem to succeed, but must not count as whole.
#include "tests/e2e/load.h"

namespace wick::test {
namespace {

void expect_each_in_work(const Recording& recording, const Recording::Filter& is_right) {
  EXPECT_GT(recording.total_in("samples", "work"), 30);
  EXPECT_EQ(recording.others([&](const NamedSample& s) { return !s.has("work") || is_right(s); }), "");
}

TEST(BrokenStacks, ARootInTheMiddleOfAThreadsStackIsFalseButACoroutinesIsNot) {
  WICK_NEEDS_ROOT();
  const std::vector<Recording> each = record_each(
      "misleading", {{"wrong_rule", "150"}, {"claims_root", "150"}, {"thread", "150"}, {"coroutine", "150"}});
  for (const int i : {0, 1, 2}) expect_each_in_work(each[i], with("unwind", "false_root"));
  expect_each_in_work(each[3], &NamedSample::is_whole);
}

TEST(BrokenStacks, ARuleThatLeadsBackToItsOwnFrameMakesUpNoCallers) {
  WICK_NEEDS_ROOT();
  const auto stops = [](const NamedSample& s) {
    return s.label("unwind") == "unsupported_rule" && s.chain() == ";endless_rule;work;";
  };
  EXPECT_GT(record({workload("misleading"), "endless_rule", "150"}).total("samples", stops), 30);
}

void expect_missing_caller(const Recording& recording, const std::string& chain) {
  const auto is_generated = [](const NamedSample& s) { return s.has_chain("[anon]"); };
  const auto is_right = [&](const NamedSample& s) {
    return s.label("unwind") == "skipped_frames" && s.has_chain(chain);
  };
  EXPECT_GT(recording.total("samples", is_generated), 30) << chain;
  EXPECT_GE(recording.total("samples", is_right), 0.9 * recording.total("samples", is_generated))
      << chain << recording.others(is_right);
}

TEST(PortableBrokenStacks, ALeafWithoutAFrameRecordShowsThatItsCallerIsMissing) {
  WICK_NEEDS_ROOT();
  const std::vector<Recording> each =
      record_each("misleading", {{"frameless", portable_ms(150)}, {"frameless_callee", portable_ms(150)}});
  expect_missing_caller(each[0], "main;[missing frames];[anon]");
  expect_missing_caller(each[1], "main;run_generated_code;[missing frames];[anon]");
}

}  // namespace
}  // namespace wick::test
