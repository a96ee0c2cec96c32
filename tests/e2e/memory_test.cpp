// wickd with little memory, and with workers that are killed or stopped.
#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const std::string kFixedRate = own_processes() + "sampling: {frequency: 499, adaptive: false}\n";

std::string text_of(const std::filesystem::path& file) { return read_file(file, 1 << 16).value_or(""); }

// Each is a child of the thread that uses it.
std::vector<pid_t> workers_of(pid_t daemon, bool with_table_worker = true) {
  std::vector<pid_t> workers;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + std::to_string(daemon) + "/task")) {
    if (!with_table_worker && text_of(task.path() / "comm") == "wick-tables\n") continue;
    std::ifstream children(task.path() / "children");
    for (pid_t pid = 0; children >> pid;) {
      if (text_of("/proc/" + std::to_string(pid) + "/comm") == "wick-worker\n") workers.push_back(pid);
    }
  }
  return workers;
}

// A program that the daemon has not met.
std::string new_program(const TempDir& folder, const std::string& name) {
  std::filesystem::copy_file(workload("split"), folder / name);
  return folder / name;
}

double samples_with_lines(const Recording& recording, const std::string& module) {
  return recording.total("samples", [&](const NamedSample& sample) {
    const auto has_line = [&](const NamedFrame& frame) {
      return frame.module.ends_with(module) && frame.line > 0;
    };
    return sample.is_whole() && std::ranges::any_of(sample.frames, has_line);
  });
}

std::string memory_state(const Daemon& daemon) { return daemon.json({"status"})["features"]["memory"]; }

TEST(Workers, StoppedOrKilledOnesAreReplacedAndNoNamesAreLost) {
  WICK_NEEDS_ROOT();
  Parent parent;
  Daemon daemon(only(parent) + kFast);
  const TempDir folder;
  parent.run({workload("split"), "40"});
  std::ignore = daemon.query();
  for (const int signal : {SIGSTOP, SIGKILL}) {
    const std::vector<pid_t> workers = workers_of(daemon.process().pid());
    ASSERT_EQ(workers.size(), 2);
    for (const pid_t worker : workers) ::kill(worker, signal);
    const std::string program = new_program(folder, "after" + std::to_string(signal));
    parent.run({program, "130"});
    EXPECT_GT(samples_with_lines(daemon.query(), program), 50);
  }
  const nlohmann::json status = daemon.json({"status"});
  EXPECT_GE(status["worker_restarts"], 4);
  EXPECT_EQ(status["lost"]["names"], 0);
}

TEST(Workers, NamesThatAreLostWithThemAreCountedAndComeBackWithinTheWindow) {
  WICK_NEEDS_ROOT();
  Parent parent;
  Daemon daemon(only(parent) + kFast);
  const TempDir folder;
  std::string program;
  {
    const std::jthread killer([pid = daemon.process().pid()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(200us)) {
        for (const pid_t worker : workers_of(pid, false)) ::kill(worker, SIGKILL);
      }
    });
    int tries = 0;
    ASSERT_TRUE(eventually([&] {
      program = new_program(folder, "try" + std::to_string(++tries));
      parent.run({program, "80"});
      const auto is_named = [&](const NamedSample& s) { return s.label("exe") == program && s.has("main"); };
      return daemon.query().total("samples", is_named) == 0;
    }));
  }
  EXPECT_GT(daemon.json({"status"})["lost"]["names"], 0);

  // Every stack has the same address in _start, so that is one that had no name.
  EXPECT_TRUE(eventually([&] {
    parent.run({program, "80"});
    const Recording recording = daemon.query();
    const auto is_named = [&](const NamedSample& s) { return s.label("exe") == program && s.has("_start"); };
    return recording.total("samples", is_named) > 0 && samples_with_lines(recording, program) > 0;
  }));
}

TEST(MemoryBudget, ASmallOneGivesNamesWithoutLinesUntilItIsRaised) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(kFixedRate + "budget: {memory: 64MiB}\n");
  const auto sample_libc = [&] {
    run({"/usr/bin/sqlite3",
         ":memory:", "select count(hex(randomblob(99))) from generate_series(1, 200000)"});
    return daemon.query();
  };
  ASSERT_TRUE(eventually([&] {
    sample_libc();
    return memory_state(daemon).find("without lines") != std::string::npos;
  })) << memory_state(daemon);
  EXPECT_GT(sample_libc().total_in("samples", "__libc_start_main"), 0);
  // The budget is checked once a second, and the test's own questions take memory in between.
  EXPECT_TRUE(eventually([&] {
    const nlohmann::json bytes = daemon.json({"status"})["memory_bytes"];
    return bytes["daemon"].get<size_t>() + bytes["bpf"].get<size_t>() < 64 << 20;
  }));

  daemon.write_config(kFixedRate);
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  const double before = samples_with_lines(daemon.query(), "libc.so.6");
  EXPECT_TRUE(eventually([&] {
    daemon.wick({"rotate"});  // A window keeps the names that it has.
    return samples_with_lines(sample_libc(), "libc.so.6") > before;
  })) << memory_state(daemon);
}

TEST(MemoryBudget, ALoweredOneEvictsTheCaches) {
  WICK_NEEDS_ROOT();
  // A worker that is asked for a name trims its own cache, so nothing is sampled after the reload.
  Parent parent;
  Daemon daemon(only(parent) + kFast);
  // Large programs, whose tables and lines do not fit the lower budget.
  for (int i = 0; i < 10; ++i) parent.run({wick_program(), "top", source_path("tests/format_1/data/store")});
  parent.run({"/usr/bin/python3", "-c", "import decimal, json, ssl; sum(range(3_000_000))"});
  std::ignore = daemon.query();
  const uint64_t before = daemon.json({"status"})["memory_bytes"]["daemon"];
  daemon.write_config(only(parent) + kFast + "budget: {memory: 64MiB}\n");
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  EXPECT_TRUE(eventually([&] {
    const nlohmann::json status = daemon.json({"status"});
    return status["memory_evictions"] > 0 && status["memory_bytes"]["daemon"] < before / 4 * 3;
  }));
  EXPECT_THAT(memory_state(daemon), testing::AllOf(HasSubstr("caches evicted"), HasSubstr("restart wickd")));
}

}  // namespace
}  // namespace wick::test
