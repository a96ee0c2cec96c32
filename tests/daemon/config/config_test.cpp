#include "daemon/config/config.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <utf8.h>

#include "base/fd.h"
#include "daemon/config/keys.h"
#include "tests/support/environment.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kEveryKey = R"(# A comment.
socket: /tmp/w.sock
targets:
  pids: [1, 42]
  cgroups:
    - /sys/fs/cgroup//a.slice/
  comms: ["*sql", Web Content]
sampling: {frequency: 999, adaptive: no, cpus: [0-2, 8], counters: [cycles, faults], events: [page-faults:100, cs]}
off_cpu:
  enabled: false
  threshold: 250us
  stall: 20ms
  files_and_peers: false
symbols: {lines: false}
budget: {cpu: 0.5 %, memory: 1GiB, disk_per_day: 2GB}
storage:
  directory: /data/wick/
  rotate: 1m30s
  max_size: 500MB
  max_age: 2w
labels:
  env: production
  release: 1.10
  city: Zürich
)";

const Config kEveryValue = {
    .socket = "/tmp/w.sock",
    .targets = {.pids = {1, 42}, .cgroups = {"/sys/fs/cgroup/a.slice"}, .comms = {"*sql", "Web Content"}},
    .sampling = {.frequency = 999,
                 .adaptive = false,
                 .cpus = CpuSet{0, 1, 2, 8},
                 .counters = std::vector<std::string>{"cycles", "faults"},
                 .events = {"page-faults:100", "cs"}},
    .off_cpu = {.enabled = false, .threshold = 250us, .stall = 20ms, .files_and_peers = false},
    .symbols = {.lines = false},
    .budget = {.cpu = 0.005, .memory = 1 << 30, .disk_per_day = 2'000'000'000},
    .storage = {.directory = "/data/wick", .rotate = 90s, .max_size = 500'000'000, .max_age = 14 * 24h},
    .labels = {{"env", "production"}, {"release", "1.10"}, {"city", "Zürich"}},
};

void expect_config(const std::string& text, const Config& expected) {
  const auto config = parse_config(text, "w.yaml");
  ASSERT_OK(config) << "\n" << text;
  EXPECT_TRUE(*config == expected) << text;
}

std::string error_of(const std::string& text) {
  const auto config = parse_config(text, "w.yaml");
  return config ? "no error" : config.error().text();
}

struct Mistake {
  std::string text;
  int line;
  std::string explanation;
};

void expect_errors(const std::vector<Mistake>& mistakes) {
  for (const auto& [text, line, explanation] : mistakes) {
    EXPECT_THAT(error_of(text),
                testing::AllOf(StartsWith(fmt::format("w.yaml:{}: ", line)), HasSubstr(explanation)))
        << text.substr(0, 200);
  }
}

TEST(Config, ReadsEveryKey) { expect_config(kEveryKey, kEveryValue); }

TEST(Config, ReadsFilesAsEditorsSaveThem) {
  const std::string text = kEveryKey;
  expect_config("\ufeff" + text, kEveryValue);
  expect_config("---\n" + text + "...\n", kEveryValue);
  for (const char* newline : {"\r\n", "\r", " \t\n", "\n\t\n", "\n\t# Note\n", "\t# Note\n"}) {
    expect_config(absl::StrReplaceAll(text, {{"\n", newline}}), kEveryValue);
  }
  expect_config(absl::StrReplaceAll(text, {{": ", ":\t"}}), kEveryValue);
}

TEST(Config, ReadsUtf16InBothByteOrders) {
  std::string little;
  std::string big;
  for (const char16_t unit : utf8::utf8to16("\ufeff" + absl::StrReplaceAll(kEveryKey, {{"\n", "\r\n"}}))) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  expect_config(little, kEveryValue);
  expect_config(big, kEveryValue);
  expect_errors({{little + "#", 1, "save the file as UTF-8"}, {big + "\xd8\x01", 1, "not valid UTF-16"}});
}

TEST(Config, EmptyFilesAndSectionsLeaveTheDefaults) {
  for (const char* text : {"", "\n", "\ufeff", "# Nothing\n", "---\n", "{}",
                           "targets:\nstorage: {}\nlabels:\n", "targets:\n  pids:\n"}) {
    expect_config(text, {});
  }
}

TEST(Config, TheSectionJitIsAcceptedAndChangesNothing) {
  for (const char* text : {"jit:\n  attach: false\n", "jit: {attach: true}\n"})
    expect_config(text + std::string(kEveryKey), kEveryValue);
  expect_errors({{"symbols:\n  jit: true", 2, "unknown key"}});
}

TEST(Config, ABudgetNeedsItsUnitAndHasAFloor) {
  expect_config("budget: {disk_per_day: Auto}", {});
  expect_errors({{"budget:\n  cpu: 0.01", 2, "percent sign"},
                 {"budget:\n  cpu: 0%", 2, "0.001% to 100%"},
                 {"budget:\n  cpu: nan%", 2, "0.001% to 100%"},
                 {"budget:\n  memory: 256", 2, "at least 64 MiB"},
                 {"budget:\n  disk_per_day: 512", 2, "only 512 B"}});
}

TEST(Config, FollowsAliases) {
  expect_config("storage:\n  rotate: &t 1h\n  max_age: *t\n", {.storage = {.rotate = 1h, .max_age = 1h}});
}

TEST(Config, TheExampleHoldsEveryKeyWithItsDefault) {
  const std::string path = test::source_path("config/wickd.yaml");
  const auto config = load_config(path);
  ASSERT_OK(config);
  EXPECT_TRUE(*config == Config{});

  const YAML::Node root = parse_yaml(read_file(path, kMaxYamlBytes).value()).value();
  std::vector<std::string> keys;
  for (const auto& top : root) {
    if (top.second.size() == 0) keys.push_back(top.first.Scalar());
    for (const auto& child : top.second) keys.push_back(top.first.Scalar() + "." + child.first.Scalar());
  }
  std::vector<std::string> known;
  for (const ConfigKey& key : config_key_table()) known.emplace_back(key.name);
  EXPECT_THAT(keys, testing::UnorderedElementsAreArray(known));
}

TEST(Config, TheReferenceHasARowForEveryKey) {
  const std::string page = read_file(test::source_path("docs/reference/configuration.md"), 1 << 20).value();
  for (const ConfigKey& key : config_key_table())
    EXPECT_THAT(page, HasSubstr(fmt::format("| `{}` |", key.name)));
}

TEST(Config, AnUnknownKeyGetsTheNearestValidOne) {
  EXPECT_EQ(error_of("\nsampling:\n  frequncy: 9\n"),
            "w.yaml:3: unknown key \"sampling.frequncy\"\n  fix: did you mean \"sampling.frequency\"?");
  expect_errors({{"storge:\n  rotate: 1s", 1, "mean \"storage\"?"},
                 {"SOCKET: /s", 1, "mean \"socket\"?"},
                 {"storage:\n  dir: /d", 2, "mean \"storage.directory\"?"},
                 {"storage:\n  maxSize: 1GB", 2, "mean \"storage.max_size\"?"},
                 {"targets:\n  pid: [1]", 2, "mean \"targets.pids\"?"},
                 {"\"\": {socket: /s}", 1, "unknown key"},
                 {"\"\\e[2J\": 1", 1, "unknown key \"\\x1b[2J\""}});
}

TEST(Config, AKeyInTheWrongPlaceIsToldWhereItGoes) {
  expect_errors({{"sampling:\nfrequency: 9", 2, "`frequency:` indented under `sampling:`"},
                 {"sampling.frequency: 9", 1, "`frequency:` indented under `sampling:`"},
                 {"sampling:\n  rotate: 9s", 2, "`rotate:` indented under `storage:`"},
                 {"storage:\n  socket: /s", 2, "top level"},
                 {"targets:\n  storage:\n    rotate: 1s", 2, "top level"}});
}

TEST(Config, ABadValueNamesItsLineAndKey) {
  expect_errors({{"sampling:\n  frequency: 0", 2, "sampling.frequency: \"0\" is out of range"},
                 {"sampling:\n  frequency: 10001", 2, "from 1 to 10000"},
                 {"sampling:\n  frequency: 4294967395", 2, "out of range"},
                 {"sampling:\n  frequency: 99.5", 2, "not a whole number"},
                 {"sampling:\n  frequency:\n\nlabels:", 2, "the value is missing"},
                 {"storage:\n  rotate: 60", 2, "without a unit"},
                 {"storage:\n  rotate: 1500ms", 2, "whole number of seconds"},
                 {"storage:\n  max_age: 0", 2, "out of range"},
                 {"storage:\n  max_size: 8", 2, "is only 8 B"},
                 {"storage:\n  max_size: 8G", 2, "ambiguous"},
                 {"storage:\n  directory: ~/wick", 2, "not an absolute path"},
                 {"socket: \"/a\\0b\"", 1, "control character"},
                 {"socket: /run/wick/", 1, "is a directory"},
                 {"socket: /" + std::string(107, 's'), 1, "at most 107 bytes"},
                 {"targets:\n  pids:\n    - 1\n    - -1", 4, "targets.pids: \"-1\" is out of range"},
                 {"targets:\n  comms: ['']", 2, "empty"}});
}

TEST(Config, ANameMayBeLongerThanLinuxKeeps) {
  expect_config("targets: {comms: [systemd-journald]}", {.targets = {.comms = {"systemd-journald"}}});
}

TEST(Config, AValueOfTheWrongShapeIsToldTheRightOne) {
  expect_errors({{"just words", 1, "expected keys"},
                 {"sampling: 99", 1, "any of: frequency"},
                 {"socket: [/s]", 1, "not a list"},
                 {"targets:\n  comms: a, b", 2, "`comms: [FIRST, SECOND]`"},
                 {"labels:\n  - env=prod", 1, "`NAME: VALUE`"},
                 {"labels:\n  env: {a: b}", 2, "labels.env: expected one value"},
                 {"[a]: b", 1, "name of a key"}});
}

TEST(Config, CountersAreAutomaticUnlessListed) {
  for (const char* text : {"sampling: {counters: auto}", "sampling:\n  counters:\n"}) expect_config(text, {});
  for (const char* text : {"sampling: {counters: []}", "sampling: {counters: none}"})
    expect_config(text, {.sampling = {.counters = std::vector<std::string>()}});
}

TEST(Config, ABadEventNamesItsOwnLine) {
  expect_errors({{"sampling:\n  counters:\n    - cs\n    - cylces", 4, "did you mean \"cycles\"?"},
                 {"sampling:\n  counters:\n    - faults\n    - page_faults", 4, "same event as \"faults\""},
                 {"sampling:\n  counters: [r1, r2, r3, r4, r5, r6, r7, r8,\n    r9]", 3, "at most 8"},
                 {"sampling:\n  counters: [auto, cs]", 2, "cannot be part of a list"},
                 {"sampling:\n  counters: [cs:10]", 2, "has a period"},
                 {"sampling:\n  counters: cycles", 2, "expected auto, none or a list"},
                 {"sampling:\n  events: cs", 2, "`events: [FIRST, SECOND]`"},
                 {"sampling:\n  events: [cycles:10]", 2, "sampling.events: the period"},
                 {"sampling:\n  events:\n    - cs:1\n    - cs:2", 4, "same event"},
                 {"sampling:\n  events:\n    - cs: 10", 3, "without a space"},
                 {"sampling:\n  events: [r1, r2, r3, r4, r5, r6, r7, r8, r9]", 2, "at most 8"}});
}

TEST(Config, TheOffCpuThresholdIsBounded) {
  expect_config("off_cpu: {threshold: 1us}", {.off_cpu = {.threshold = 1us}});
  expect_config("off_cpu: {threshold: 1s}", {.off_cpu = {.threshold = 1s}});
  expect_errors({{"off_cpu:\n  threshold: 999ns", 2, "from 1us to 1s"},
                 {"off_cpu:\n  threshold: 1001ms", 2, "out of range"},
                 {"off_cpu:\n  stall: 999us", 2, "from 1ms to 1s"},
                 {"off_cpu:\n  enabled: maybe", 2, "neither true nor false"}});
}

TEST(Config, LabelsNeedAFreeNameAndAValue) {
  expect_errors({{"labels:\n  a: b\n  comm: x", 3, "Wick sets itself"},
                 {"labels: {time: x}", 1, "Wick sets itself"},
                 {"labels: {interrupt: x}", 1, "Wick sets itself"},
                 {"labels: {a=b: x}", 1, "not a valid label name"},
                 {"labels: {env: ''}", 1, "empty"}});
}

TEST(Config, NothingIsSilentlyOverriddenOrIgnored) {
  expect_errors({{"storage:\n  rotate: 1s\n  rotate: 2s", 3, "already set on line 2"},
                 {"storage:\nlabels:\nstorage:", 3, "already set on line 1"},
                 {"labels: {a: b, 'a': c}", 1, "already set"},
                 {"socket: /s\n---\nsocket: /t", 2, "second YAML document"},
                 {"labels:\n  env: \"prod\nsampling:\n  frequency: 9\n", 2, "quote is never closed"},
                 {"labels:\n  env: !env STAGE", 2, "unknown YAML tag"}});
}

TEST(Config, SlipsInYamlAreExplained) {
  expect_errors({{"sampling:\n\tfrequency: 9", 2, "tab"},
                 {"targets:\n  comms: [*sql]", 2, "in quotes"},
                 {"targets:\n  pids: [1, 2\nlabels: {}\n", 2, "bracket"},
                 {"storage:\n  rotate: 1s\n    max_age: 1d", 3, "indentation"},
                 {"labels:\n  city: Z\xfcrich", 2, "UTF-8"},
                 {std::string("#\0", 2), 1, "UTF-8"},
                 {"socket:\u00a0/s", 1, "expected keys, not \"socket:\\u00a0/s\""},
                 {"socket:\u00a0/s\n\n# Note\nlabels:\n  a: b", 4, R"(in "socket:\u00a0/s" or "labels:")"},
                 {"```yaml\nsocket: /s\n```", 1, "not valid YAML in \"```yaml\""},
                 {",", 1, "YAML"}});
}

TEST(Config, SizeNestingAndAliasesAreBounded) {
  EXPECT_THAT(error_of(std::string(kMaxYamlBytes + 1, '#')), HasSubstr("larger than 256 KiB"));
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(error_of(bomb), HasSubstr("too many values"));
  expect_errors({{"labels: " + std::string(50'000, '['), 1, "nested more than"},
                 {"labels: &a {b: *a}", 1, "refers to its own parent"},
                 {"labels: " + std::string(17, '[') + std::string(17, ']'), 1, "nested more than 16"}});
  std::string repeats = "targets:\n  comms: [&a " + std::string(100'000, 'x');
  for (int i = 0; i < 100; ++i) repeats += ", *a";
  expect_errors(
      {{repeats + "]", 2, "too many values"}, {"{" + std::string(250'000, ',') + "}", 1, "too many values"}});
}

TEST(Config, AFileThatCannotBeReadIsNamed) {
  const test::TempDir folder;
  EXPECT_EQ(load_config(folder / "none.yaml").error().code, ENOENT);
  EXPECT_THAT(load_config(folder.path()).error().message, HasSubstr(folder.path() + ": Is a directory"));
  const std::string bad = folder.write("bad.yaml", "nonsense: 1");
  EXPECT_THAT(load_config(bad).error().message, StartsWith(bad + ":1: "));
}

TEST(Config, AReloadMayChangeAllButTheSocketAndTheDirectory) {
  Config next = kEveryValue;
  EXPECT_THAT(check_reloadable({}, next).error().message, StartsWith("socket changed"));
  next.socket = Config{}.socket;
  EXPECT_THAT(check_reloadable({}, next).error().message, StartsWith("storage.directory changed"));
  next.storage.directory = Config{}.storage.directory;
  EXPECT_TRUE(check_reloadable({}, next));
}

TEST(Config, TakesCpusAsTheKernelWritesThem) {
  expect_config("sampling:\n  cpus: 0-3,8", {.sampling = {.cpus = CpuSet{0, 1, 2, 3, 8}}});
  expect_config("sampling:\n  cpus: 8191, 5", {.sampling = {.cpus = CpuSet{5, 8191}}});
  expect_config("sampling:\n  cpus: auto", {});
  for (const std::string bad : {"3-1", "0-8192", "-1", "1,,2", "1-2-3", "all", "0-99999999999"})
    expect_errors({{"sampling:\n  cpus: " + bad, 2, "is not a list of CPUs"}});
}

}  // namespace
}  // namespace wick
