// Perf maps and jitdumps, as a small compiler of our own writes them.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <absl/cleanup/cleanup.h>

#include <fstream>
#include <list>

#include "tests/e2e/container.h"
#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;

const std::string kForeignLine = "7100000000 20 foreign\n";

void write_as(uid_t owner, const std::string& path, const std::string& text) {
  std::ofstream(path) << text;
  ASSERT_EQ(::chown(path.c_str(), owner, owner), 0);
}

Recording record_steps(const Container& container, const Words& steps) {
  return record(container.command(Words{container.add(workload("generated"))} + steps));
}

TEST(PerfMap, NamesRunningAndWaitingCodeByTheContainersMapAndNotTheHosts) {
  WICK_NEEDS_ROOT();
  write_as(Container::kUser, Container::perf_map(), kForeignLine);
  const absl::Cleanup remove_decoy = [] { fs::remove(Container::perf_map()); };
  const Recording recording =
      record_steps(Container(), {"name=own", "half=unfinished", "run=300", "sleep=100"});
  EXPECT_GT(recording.total_in("samples", "work"), 100);
  EXPECT_EQ(recording.others([](const NamedSample& s) {
    return !s.has("work") || (s.is_whole() && s.has_chain("main;take_steps;enter;own;work"));
  }),
            "");
  EXPECT_GT(recording.total("blocked", [](const NamedSample& s) { return s.has_chain("enter;own;rest"); }),
            0.9e8);
}

TEST(PerfMap, AnAddressThatIsReusedGetsItsNewNameAndEarlierSamplesKeepTheOld) {
  WICK_NEEDS_ROOT();
  const Container container;
  // A map is read again at most once a second.
  Held program(container.command({container.add(workload("generated")), "name=first", "run=200",
                                  "await=/tmp/go", "name=second", "sleep=1500", "run=400"}));
  const Daemon daemon(only(program) + kFast);
  program.release();
  const auto in_first = [](const NamedSample& s) { return s.has_chain("first;work"); };
  ASSERT_TRUE(eventually([&] { return daemon.query().total("cpu", in_first) > 1.8e8; }));
  std::ofstream(container.outside("/tmp/go")).close();
  program.wait();
  const Recording recording = daemon.query();
  EXPECT_NEAR(recording.total("cpu", in_first), 2e8, 0.5e8);
  EXPECT_NEAR(recording.total("cpu", [](const NamedSample& s) { return s.has_chain("second;work"); }), 4e8,
              1e8);
}

TEST(PerfMap, CodeThatIsDescribedOnlyAtExitIsNamedFromItsFirstSample) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_steps(Container(), {"run=200", "sleep=1500", "name=late"});
  EXPECT_GT(recording.total_in("samples", "work"), 100);
  EXPECT_EQ(recording.others([](const NamedSample& s) { return !s.has("work") || s.has_chain("late;work"); }),
            "");
}

TEST(PerfMap, ALinkAFifoAStrangersMapAndAnEarlierProcesssMapAreNotRead) {
  WICK_NEEDS_ROOT();
  const TempDir host;
  const std::string name = Container::perf_map().substr(std::string("/tmp/").size());
  write_as(Container::kUser, host / name, kForeignLine);
  using Plant = std::function<void(const std::string&)>;
  const std::map<std::string, Plant> cases = {
      {"proper", [](const std::string& map) { write_as(Container::kUser, map, kForeignLine); }},
      {"absolute", [&](const std::string& map) { fs::create_symlink(host / name, map); }},
      {"relative",
       [&](const std::string& map) { fs::create_symlink("../../../../../../.." + host / name, map); }},
      {"fifo", [](const std::string& map) { ::mkfifo(map.c_str(), 0666); }},
      {"stranger", [](const std::string& map) { write_as(Container::kUser + 1, map, kForeignLine); }},
      {"earlier", [](const std::string& map) { write_as(Container::kUser, map, kForeignLine); }},
      {"folder", [&](const std::string& map) {
         fs::remove(fs::path(map).parent_path());
         fs::create_symlink(host.path(), fs::path(map).parent_path());
       }}};
  // Only the earlier process's is older than its container.
  const auto now = fs::file_time_type::clock::now();
  fs::last_write_time(host / name, now + std::chrono::hours(1));
  std::list<Container> containers;
  std::vector<Words> commands;
  for (const auto& [kind, plant] : cases) {
    const Container& container = containers.emplace_back();
    const std::string map = container.outside(Container::perf_map());
    plant(map);
    fs::last_write_time(map, now + std::chrono::hours(kind == "earlier" ? -1 : 1));
    commands.push_back(container.command({container.add(workload("generated"), "/" + kind), "run=100"}, "/"));
  }
  const Recording recording = record(together(commands));
  for (const auto& [kind, plant] : cases) {
    const std::string chain = kind == "proper" ? "enter;foreign;work" : "enter;[anon];work";
    EXPECT_GT(
        recording.total("samples",
                        [&](const NamedSample& s) { return s.label("comm") == kind && s.has_chain(chain); }),
        30)
        << kind;
  }
}

TEST(PerfMap, ANameInV8sFormLosesTheTextOfTheProgram) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_steps(Container(), {"name=RegExp:hunter2", "run=300"});
  EXPECT_GT(recording.total_in("samples", "work"), 100);
  EXPECT_EQ(recording.others(
                [](const NamedSample& s) { return !s.has("work") || s.has_chain("enter;RegExp;work"); }),
            "");
}

TEST(Jitdump, GivesTheNameFileAndLine) {
  WICK_NEEDS_ROOT();
  // Only a living process shows where its jitdump is.
  const Container container;
  const Process program(
      container.command({container.add(workload("generated")), "dump=dumped", "run=100000"}));
  const Daemon daemon(only(program) + kNotAdaptive);
  const auto is_right = [](const NamedSample& s) {
    const auto frame = std::ranges::find(s.frames, "dumped", &NamedFrame::function);
    return s.is_whole() && s.has_chain("main;take_steps;enter;dumped;work") && frame->module == "[jit]" &&
           frame->file == "made_up.src" && frame->line == 42;
  };
  EXPECT_TRUE(eventually([&] { return daemon.query().total("samples", is_right) > 10; }))
      << daemon.query().others(is_right);
}

TEST(PerfMap, RecordAcceptsNoAttachAndStillReadsTheMap) {
  WICK_NEEDS_ROOT();
  const Container container;
  const Recording recording = record(
      container.command({container.add(workload("generated")), "name=own", "run=200"}), {"--no-attach"});
  EXPECT_GT(recording.total_in("samples", "own"), 50);
}

}  // namespace
}  // namespace wick::test
