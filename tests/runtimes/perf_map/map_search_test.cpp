// Finding a process's perf map, without root.
#include "runtimes/perf_map/map_search.h"

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "runtimes/generated_code.h"
#include "runtimes/runtime.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A shell that waits.
class Child {
 public:
  Child() {
    process.emplace(std::vector<std::string>{"/bin/sh", "-c", "echo; kill -STOP $$"});
    EXPECT_TRUE(eventually([this] { return !process->out().empty(); }));
    map = "/tmp/perf-" + std::to_string(process->pid()) + ".map";
    fs::remove(map);  // An earlier process with this pid may have left one.
    id = ProcessId::of(process->pid()).value();
    pidfd = open_process(id.pid);
    search.emplace(id);
  }
  ~Child() { fs::remove(map); }

  void write(const std::string& line) const { std::ofstream(map, std::ios::app) << line << "\n"; }
  JitMaps look() { return search->look(pidfd); }

  TempDir folder;
  std::optional<Process> process;
  std::string map;
  ProcessId id;
  Fd pidfd;
  std::optional<MapSearch> search;
};

TEST(MapSearch, FindsAMapOnceItIsThereAndNoticesThatItGrows) {
  Child child;
  EXPECT_EQ(child.look().perf_map, nullptr);
  child.write("1000 10 first");
  const JitMaps before = child.look();
  ASSERT_NE(before.perf_map, nullptr);
  const uint64_t version = before.version();
  EXPECT_EQ(child.look().version(), version);
  child.write("2000 10 second");
  const JitMaps after = child.look();
  EXPECT_EQ(after.perf_map, before.perf_map);
  EXPECT_NE(after.version(), version);
}

TEST(MapSearch, TakesAMapThatReplacesTheFirstAsAnotherFile) {
  Child child;
  child.write("1000 10 first");
  const JitMaps before = child.look();
  fs::remove(child.map);
  child.write("1000 10 again");
  EXPECT_NE(child.look().perf_map->id, before.perf_map->id);
}

TEST(MapSearch, IgnoresALinkAndTheMapOfAnEarlierProcess) {
  Child child;
  fs::create_symlink(child.folder.write("elsewhere", "1000 10 name\n"), child.map);
  EXPECT_EQ(child.look().perf_map, nullptr);
  fs::remove(child.map);
  child.write("1000 10 name");
  fs::last_write_time(child.map, fs::file_time_type::clock::now() - 1h);
  EXPECT_EQ(child.look().perf_map, nullptr);
}

TEST(MapSearch, FindsAMapThatWasWrittenAtTheExit) {
  Child child;
  child.look();
  child.write("1000 10 name");
  child.process->signal(SIGKILL);
  child.process->wait();
  EXPECT_NE(child.look().perf_map, nullptr);
}

TEST(MapSearch, IgnoresAnotherProcessWithTheSamePid) {
  Child child;
  child.write("1000 10 name");
  EXPECT_EQ(MapSearch({child.id.pid, child.id.start_ticks - 1}).look(child.pidfd).perf_map, nullptr);
}

TEST(PerfMapRuntime, NamesAnAddressUntilItIsClosed) {
  const Child child;
  child.write("1000 10 generated");
  const Runtime& runtime = runtime_of_generated_code();
  const auto code = runtime.watch(child.id);
  code->start();
  code->await_look(60s);
  const CodeMaps maps = code->maps();
  ASSERT_EQ(maps.files.size(), 1U);
  const std::vector<uint64_t> addresses = {0x1008, 0x1010};
  const auto names =
      runtime.make_map_reader()->symbolize(1, open_file(child.map)->get(), addresses, SIZE_MAX);
  ASSERT_OK(names);
  EXPECT_EQ(names->at(0).frames.at(0).function, "generated");
  EXPECT_THAT(names->at(1).frames, testing::IsEmpty());
  code->close();
  EXPECT_THAT(code->maps().files, testing::IsEmpty());
  EXPECT_TRUE(code->has_exited());
}

}  // namespace
}  // namespace wick::test
