// Collections and safepoints, with the default config. WICK_JAVAS and WICK_NODES name further runtimes.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;

class Pauses : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { WICK_NEEDS_ROOT(); }

  // Runs a workload that talks as tests/programs/Pauses.java does.
  void run_steps(const Words& command) {
    const Process& process = process_.emplace(command + Words{folder_ / "go", "600000"});
    const auto says = [&](const char* word) {
      return eventually([&] { return process.out().find(word) != std::string::npos; });
    };
    ASSERT_TRUE(says("ready")) << process.err();
    daemon_.emplace(only(process));
    folder_.write("go", "");
    ASSERT_TRUE(says("done")) << process.err();
  }

  // The pauses of a thread's stalls whose middle lies in a step. Those of a busy machine's making are left
  // out.
  [[nodiscard]] std::set<std::string> pauses(const std::string& step, const std::string& thread,
                                             const Words& options = {}) const {
    std::istringstream line(process_->out().substr(process_->out().find(step + " ") + step.size()));
    int64_t before = 0;
    int64_t after = 0;
    line >> before >> after;
    const json answer = daemon_->json(Words{"stalls", "--since", "1h", "--label", thread} + options);
    std::set<std::string> found;
    for (const json& stall : answer.at("stalls")) {
      const int64_t middle =
          (stall.at("start_ns").get<int64_t>() + stall.at("duration_ns").get<int64_t>() / 2) / 1'000'000;
      if (stall.at("kind") != "runqueue" && middle > before && middle < after)
        found.insert(stall.at("pause"));
    }
    return found;
  }

  TempDir folder_;
  std::optional<Process> process_;
  std::optional<Daemon> daemon_;
};

using JavaPauses = Pauses;
using NodeJsPauses = Pauses;

TEST_P(JavaPauses, AThreadSaysWhatStoppedItBeforeAndAfterRotation) {
  const std::filesystem::path code = workload("Pauses.class");
  if (!std::filesystem::exists(code)) GTEST_SKIP() << "needs a JDK when the tests are built";
  ASSERT_NO_FATAL_FAILURE(run_steps(
      {GetParam(), "-XX:+UseG1GC", "-XX:ParallelGCThreads=1", "-cp", code.parent_path(), "Pauses"}));
  for (const bool is_stored : {false, true}) {
    if (is_stored) {
      ASSERT_EQ(daemon_->wick({"rotate"}).status, 0);
    }
    EXPECT_THAT(pauses("collection", "thread=bystander"), ElementsAre("gc"));
    EXPECT_THAT(pauses("dump", "thread=bystander"), ElementsAre("safepoint"));
    EXPECT_THAT(pauses("sleep", "thread=planter", {"--all"}), ElementsAre(""));
  }
}

TEST_P(NodeJsPauses, AnEventLoopSaysWhenItCollected) {
  // With helpers, the thread would often sleep for a moment, and each sleep ends a run.
  ASSERT_NO_FATAL_FAILURE(run_steps(
      {GetParam(), "--expose-gc", "--single-threaded-gc", WICK_SOURCE_DIR "/tests/programs/pauses.js"}));
  const std::string loop = "tid=" + std::to_string(process_->pid());
  EXPECT_THAT(pauses("collection", loop), ElementsAre("gc"));
  EXPECT_THAT(pauses("computing", loop), ElementsAre(""));
}

INSTANTIATE_TEST_SUITE_P(Each, JavaPauses, testing::ValuesIn(versions_of("java", "WICK_JAVAS")));
INSTANTIATE_TEST_SUITE_P(Each, NodeJsPauses, testing::ValuesIn(versions_of("node", "WICK_NODES")));

}  // namespace
}  // namespace wick::test
