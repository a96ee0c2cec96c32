// The interpreters on each kernel and architecture. The scripts need none of their libraries.
#include <gmock/gmock.h>

#include <csignal>
#include <deque>

#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

struct Script {
  std::string module;
  Words command;  // With a further argument its leaf sleeps, and else it spins.
  Words chain;
};

const std::vector<Script>& scripts() {
  static const std::vector<Script> all = {
      {"[python]",
       {"/usr/bin/python3", "-ISc", R"(import sys, time
def leaf(_):
    print(flush=True)
    while True: sys.argv[1:] and time.sleep(1000)
def outer(): sorted([1], key=leaf)
outer())"},
       {"<module>", "outer", "leaf"}},
      {"[ruby]",
       {"/usr/bin/ruby", "--disable-gems", "-e", R"(
def leaf; puts; $stdout.flush; ARGV[0] && sleep(1000) while true; end
def outer = [2, 1].sort { leaf }
outer)"},
       {"<main>", "Object#outer", "Array#sort", "block in Object#outer", "Object#leaf"}},
      {"[php]",
       {"/usr/bin/php", "-n", "-r", R"(
function leaf() { echo "\n"; while (true) $GLOBALS["argc"] > 1 && sleep(1000); }
function outer() { array_map("leaf", [1]); }
outer();)"},
       {"{main}", "outer", "array_map", "leaf"}},
      {"[perl]",
       {"/usr/bin/perl", "-e", R"(
sub leaf { syswrite STDOUT, "\n"; @ARGV && sleep 1000 while 1 }
sub outer { my @sorted = sort leaf 2, 1 }
outer())"},
       {"<main>", "main::outer", "main::leaf"}},
  };
  return all;
}

TEST(PortableScripts, EachInterpreterHasItsFramesRunningAndWaiting) {
  WICK_NEEDS_ROOT();
  std::deque<Process> processes;
  Words options = {"-F", portable_rate(), "-d", portable_ms(2500) + "ms"};
  for (const Script& script : scripts()) {
    for (const Words& more : {Words{}, Words{"sleep"}}) {
      const Process& process = processes.emplace_back(script.command + more);
      ASSERT_TRUE(eventually([&] { return !process.out().empty(); })) << script.module << process.err();
      process.signal(more.empty() ? SIGSTOP : 0);  // So that the others get to start.
      options = options + Words{"-p", std::to_string(process.pid())};
    }
  }
  for (size_t i = 0; i < processes.size(); i += 2) {
    await_state(processes[i + 1].pid(), 'S');
    processes[i].signal(SIGCONT);
  }
  const Recording recording = record({}, options);
  for (size_t i = 0; i < processes.size(); ++i) {
    const Script& script = scripts()[i / 2];
    const Recording own = recording.only(with("tid", std::to_string(processes[i].pid())));
    const auto is_right = [&](const NamedSample& s) {
      return s.is_whole() && starts_with(frames_of(s, script.module), script.chain);
    };
    const std::string column = i % 2 == 0 ? "cpu" : "blocked";
    EXPECT_GE(measured(script.module + " " + column, own.total(column, is_right) / own.total(column)), 0.98)
        << own.others(is_right, column);
  }
}

}  // namespace
}  // namespace wick::test
