// Walks that seem to succeed, but must not count as whole.
#include <algorithm>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

// The first samples are walked by the daemon, and the rest in the kernel.
Recording record_case(const std::string& name) {
  return record({workload("misleading"), name}, {"-F", "199"});
}

TEST(BrokenStacks, ARootInTheMiddleOfAThreadsStackIsFalse) {
  WICK_NEEDS_ROOT();
  for (const char* name : {"wrong_rule", "claims_root", "thread"}) {
    const Recording recording = record_case(name);
    EXPECT_GT(recording.total_in("samples", "work"), 8) << name;
    EXPECT_EQ(recording.others(
                  [](const NamedSample& s) { return !s.has("work") || s.label("unwind") == "false_root"; }),
              "")
        << name;
  }
}

TEST(BrokenStacks, ARuleThatLeadsBackToItsOwnFrameMakesUpNoCallers) {
  WICK_NEEDS_ROOT();
  const auto stops = [](const NamedSample& s) {
    return s.label("unwind") == "unsupported_rule" && s.chain() == ";endless_rule;work;";
  };
  EXPECT_GT(record_case("endless_rule").total("samples", stops), 8);
}

TEST(BrokenStacks, ACoroutinesStackMayEndInAReturnAddressOfZero) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_case("coroutine");
  EXPECT_GT(recording.total_in("samples", "work"), 8);
  EXPECT_EQ(recording.others([](const NamedSample& s) { return !s.has("work") || s.is_whole(); }), "");
}

TEST(PortableBrokenStacks, ALeafWithoutAFrameRecordShowsThatItsCallerIsMissing) {
  WICK_NEEDS_ROOT();
  for (const auto& [name, chain] :
       {std::pair("frameless", "main;[missing frames];[anon]"),
        {"frameless_callee", "main;run_generated_code;[missing frames];[anon]"}}) {
    const Recording recording = record_case(name);
    const auto is_generated = [](const NamedSample& s) { return s.has_chain("[anon]"); };
    const auto is_right = [&chain = chain](const NamedSample& s) {
      return s.label("unwind") == "skipped_frames" && s.has_chain(chain);
    };
    EXPECT_GT(recording.total("samples", is_generated), 8) << name;
    EXPECT_GE(recording.total("samples", is_right), 0.9 * recording.total("samples", is_generated))
        << name << recording.others(is_right);
  }
}

}  // namespace
}  // namespace wick::test
