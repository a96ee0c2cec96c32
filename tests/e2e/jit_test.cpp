// Generated code: a small compiler of our own, Node.js and the JVM. WICK_JAVA names another `java` under
// /usr.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <absl/cleanup/cleanup.h>

#include <fstream>
#include <list>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/e2e/container.h"
#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

const std::string kForeignLine = "7100000000 20 foreign\n";

void write_as(uid_t owner, const std::string& path, const std::string& text) {
  std::ofstream(path) << text;
  ASSERT_EQ(::chown(path.c_str(), owner, owner), 0);
}

Recording record_steps(const Container& container, const Words& steps) {
  return record(container.command(Words{container.add(workload("generated"))} + steps));
}

double share_of(const Recording& recording, const Recording::Filter& among,
                const Recording::Filter& is_right) {
  EXPECT_GT(recording.total("samples", among), 100) << recording.outcome.err;
  return recording.total("cpu", [&](const NamedSample& s) { return among(s) && is_right(s); }) /
         recording.total("cpu", among);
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

class Node : public testing::Test {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    const std::string path = run({"sh", "-c", "realpath $(command -v node)"}).out;
    if (!path.starts_with("/usr/") && !path.starts_with("/opt/"))
      GTEST_SKIP() << "needs node in /usr or /opt";
    node_ = path.substr(0, path.size() - 1);
  }

  [[nodiscard]] Words command(const Words& flags, const std::string& milliseconds) const {
    return container_.command(Words{node_, "--no-turbo-inlining"} + flags + Words{script_, milliseconds});
  }

  // Of all that the script itself runs.
  static void expect_chain(const Recording& recording) {
    const auto is_right = [](const NamedSample& s) {
      return s.is_whole() && s.has_chain("outer;middle;leaf");
    };
    const auto in_script = [](const NamedSample& s) {
      return s.label("comm") == "node" && s.label("pid") == s.label("tid") &&
             (!s.is_whole() || std::ranges::count(s.frames, "[anon]", &NamedFrame::module) > 0 ||
              std::ranges::count(s.frames, "/app/chain.js", &NamedFrame::file) > 0);
    };
    EXPECT_GT(recording.total("cpu", in_script), 0.7e9);
    EXPECT_GE(measured("known chain", share_of(recording, in_script, is_right)), 0.95)
        << recording.others(is_right);
  }

  Container container_;
  std::string script_ = container_.add(source_path("tests/programs/chain.js"));
  std::string node_;
};

TEST_F(Node, APerfMapGivesTheKnownChain) {
  expect_chain(record(command({"--perf-basic-prof", "--interpreted-frames-native-stack"}, "1000")));
}

TEST_F(Node, AJitdumpGivesTheKnownChainAndLines) {
  const Recording recording = record(command({"--perf-prof", "--interpreted-frames-native-stack"}, "1000"));
  expect_chain(recording);
  const auto in_leaf = [](const NamedSample& s) {
    return !s.frames.empty() && s.frames[0].function == "leaf";
  };
  const int64_t hot = std::stoi(run({"grep", "-n", "// hot", container_.outside(script_)}).out);
  EXPECT_GT(measured("hot line", share_of(recording, in_leaf,
                                          [&](const NamedSample& s) { return s.frames[0].line == hot; })),
            0.9);
}

TEST_F(Node, TopAndDoctorNameTheFlagThatItLacks) {
  const Process node(command({}, "100000"));
  const Daemon daemon(only(node) + kNotAdaptive);
  EXPECT_TRUE(eventually([&] {
    return daemon.wick({"top"}).out.find(
               "# node: JavaScript functions have no names; start node with --perf-basic-prof") !=
           std::string::npos;
  }));
  EXPECT_EQ(daemon.json({"top"})["jit_lacks"][0]["name"], "--perf-basic-prof");
  const nlohmann::json doctor = nlohmann::json::parse(daemon.wick({"doctor", "--json"}).out);
  for (const char* section : {"daemon", "runtimes"})
    EXPECT_THAT(doctor[section].dump(), HasSubstr(R"("check":"--perf-basic-prof")")) << section;
}

class Java : public testing::Test {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    if (!fs::exists(workload("Chain.class"))) GTEST_SKIP() << "needs a JDK when the tests are built";
  }

  static Words command(const Container& container, const Words& flags, const Words& arguments) {
    container.add(workload("Chain.class"));
    const char* java = std::getenv("WICK_JAVA");
    return container.command(
        Words{java != nullptr ? java : "java", "-XX:-Inline", "-XX:+UseSerialGC", "-cp", "/app"} + flags +
        Words{"Chain"} + arguments);
  }

  static bool was_attached(const Container& container) {
    return fs::exists(container.outside("/tmp/.java_pid" + Container::pid()));
  }

  static bool has_chain(const NamedSample& sample) {
    return sample.is_whole() && (sample.has_chain("Chain.outer;Chain.middle;Chain.leaf") ||
                                 sample.has_chain("Chain.outer;Chain.middle;Chain.lateLeaf"));
  }

  // Only a JVM whose user has a name shares its counters.
  static constexpr uid_t kNamedUser = 65534;
  Container container_{Container::Kind::kPivot, kNamedUser};
};

TEST_F(Java, RecordAsksForTheMapAndKeepsItFreshAmongManyThreads) {
  // It idles at the end, since what a JVM compiles in its last second may stay nameless.
  const Recording recording =
      record(command(container_, {"-XX:+PreserveFramePointer"}, {"4", "300", "4500", "1500"}));
  const auto is_busy = [](const NamedSample& s) { return s.label("thread") == "busy"; };
  EXPECT_GE(measured("known chain", share_of(recording, is_busy, has_chain)), 0.95)
      << recording.others(has_chain);
  EXPECT_GT(recording.total_in("cpu", "Chain.lateLeaf"), 0.1 * recording.total("cpu", is_busy));
  const auto is_parked = [](const NamedSample& s) { return s.label("thread") == "parked"; };
  const auto is_named = [&](const NamedSample& s) {
    return is_parked(s) && s.is_whole() && s.has("Unsafe_Park") && !s.has_chain("[anon]");
  };
  EXPECT_GE(measured("parked and named",
                     recording.total("blocked", is_named) / recording.total("blocked", is_parked)),
            0.95);
  EXPECT_EQ(recording.total("cpu", [](const NamedSample& s) { return s.labels.contains("jit_lacks"); }), 0);
  EXPECT_EQ(recording.outcome.out, "done\n");
  EXPECT_TRUE(fs::exists(container_.outside("/tmp/hsperfdata_nobody")));
  EXPECT_FALSE(fs::exists(container_.outside("/tmp/.attach_pid" + Container::pid())));
}

TEST_F(Java, TheDaemonAttachesOnlyWhenToldToAndNamesWhatIsLacking) {
  // With options in a file, only its counters tell that the flag is not among them.
  std::ofstream(container_.outside("/options")) << "-Xss1m";
  const Process java(command(container_, {"@/options"}, {"1", "0", "300000"}));
  const std::string config = only(java) + kNotAdaptive;
  const Daemon daemon(config);
  const auto top_has = [&](const std::string& text) {
    return eventually([&] { return daemon.wick({"top"}).out.find(text) != std::string::npos; });
  };
  EXPECT_TRUE(top_has("# java: Java methods have no names; set jit.attach: true"));
  EXPECT_TRUE(top_has(
      "# java: the callers of compiled methods are missing; start the JVM with -XX:+PreserveFramePointer"));
  EXPECT_THAT(daemon.wick({"doctor"}).out, HasSubstr("warning  -XX:+PreserveFramePointer"));
  EXPECT_FALSE(was_attached(container_));

  daemon.write_config(config + "jit: {attach: true}\n");
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  EXPECT_TRUE(top_has("Chain.leaf"));
  EXPECT_THAT(daemon.json({"status"})["findings"].dump(), Not(HasSubstr("jit.attach")));
  EXPECT_TRUE(eventually([&] { return !fs::exists(container_.outside(Container::perf_map())); }));
}

TEST_F(Java, AttachingWorksWithTheUnitsCapabilitiesNoNetworkAndAReadOnlyTmp) {
  const Process java(
      command(container_, {"-XX:+PreserveFramePointer", "-XX:+PerfDisableSharedMem"}, {"1", "0", "300000"}));
  const std::string confine =
      "mount -o bind,ro $0 $0 && exec setpriv --no-new-privs "
      "--bounding-set=-all,+sys_admin,+sys_ptrace,+dac_read_search,+syslog,+setuid,+setgid \"$@\"";
  const TempDir folder;
  EXPECT_TRUE(eventually([&] {
    const Outcome outcome =
        run({"unshare", "--mount", "--net", "sh", "-c", confine, fs::path(folder.path()).parent_path(),
             wick_program(), "record", "-o", "-", "-d", "1s", "-p", std::to_string(java.pid())});
    Recording recording;
    recording.add_file(folder.write("out.pb.gz", outcome.out));
    return recording.total("samples", has_chain) > 0;
  }));
}

TEST_F(Java, NoAttachLeavesItAlone) {
  const Recording recording = record(command(container_, {}, {"1", "0", "400"}), {"--no-attach"});
  EXPECT_EQ(recording.total_in("samples", "Interpreter"), 0);
  EXPECT_GT(recording.total(
                "samples", [](const NamedSample& s) { return s.label("jit_lacks").ends_with("jit.attach"); }),
            100);
  // It also lacks frame pointers, so no stack through its code can be vouched for.
  EXPECT_EQ(
      recording.others([](const NamedSample& s) { return !s.labels.contains("jit_lacks") || !s.is_whole(); }),
      "");
}

// A thread dump would be on the standard output, and a death in the exit status.
TEST_F(Java, AttachingHarmsNoProcessThatIsNotReadyForIt) {
  const std::string refuse = "-XX:+DisableAttachMechanism";
  const std::vector<Words> cases = {
      {refuse}, {refuse, "-XX:-UsePerfData"}, {"@/options", "-XX:-UsePerfData"}, {"-Xrs", refuse}, {}};
  std::list<Container> containers;
  std::vector<Words> commands;
  std::string expected;
  for (const Words& flags : cases) {
    const Container& container = containers.emplace_back(Container::Kind::kPivot, kNamedUser);
    std::ofstream(container.outside("/options")) << refuse;
    commands.push_back(command(container, flags, {"0", "0", "6000"}));
    expected += "done\n";
  }
  const std::string precious = containers.back().outside("/tmp/precious");
  write_as(kNamedUser, precious, "precious");
  const std::string link = containers.back().outside(Container::perf_map());
  fs::create_symlink("precious", link);
  ASSERT_EQ(::lchown(link.c_str(), kNamedUser, kNamedUser), 0);

  const std::string impostor = container_.add(workload("generated"), "/java");
  commands.push_back(container_.command({"env", "--default-signal=QUIT", impostor,
                                         "map=" + container_.add(workload("generated"), "/libjvm.so"),
                                         "map=" + container_.add(workload("generated"), "/libjli.so"),
                                         "run=100", "sleep=5500", "name=-XX:-UsePerfData"}));
  const Recording recording = record(together(commands));
  EXPECT_EQ(recording.outcome.out, expected);
  std::set<std::string> attached;
  for (const NamedSample& sample : recording.samples) {
    if (sample.label("thread") == "Attach Listener") attached.insert(sample.label("pid"));
  }
  EXPECT_EQ(attached.size(), 1) << "only the one with the link";
  EXPECT_EQ(read_file(precious, SIZE_MAX).value(), "precious");
  EXPECT_GT(recording.total(
                "blocked",
                [](const NamedSample& s) { return s.label("jit_lacks").ends_with("a safe way to attach"); }),
            0);
}

}  // namespace
}  // namespace wick::test
