// What a user is told when something is missing, and how `wick record` treats its command.
#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "profile/pprof/pprof.h"
#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

void expect_one_message(const Outcome& outcome, const std::string& cause, const std::string& fix) {
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 2) << outcome.err;
  const size_t split = outcome.err.find("\n  fix: ");
  ASSERT_NE(split, std::string::npos) << outcome.err;
  EXPECT_THAT(outcome.err.substr(0, split), HasSubstr(cause));
  EXPECT_THAT(outcome.err.substr(split), HasSubstr(fix));
}

std::string harmless_config(const TempDir& folder) {
  return folder.write("wickd.yaml", "socket: " + folder / "s" + "\nstorage: {directory: " + folder / "d" +
                                        "}\n" + own_processes());
}

TEST(Messages, WithoutRoot) {
  const TempDir folder;
  const Words drop = ::geteuid() == 0 ? Words{"setpriv", "--bounding-set=-all", "--inh-caps=-all"} : Words{};
  expect_one_message(run(drop + Words{wickd_program(), "--config", harmless_config(folder)}), "needs root",
                     "sudo");
  expect_one_message(run(drop + Words{wick_program(), "record", "--", "true"}), "needs root", "sudo");
}

TEST(Messages, WithoutBtf) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Words hide = {"unshare", "--mount", "sh", "-c", "mount -t tmpfs none /sys/kernel/btf && exec \"$@\"",
                      "sh"};
  expect_one_message(run(hide + Words{wickd_program(), "--config", harmless_config(folder)}), "BTF",
                     "CONFIG_DEBUG_INFO_BTF");
}

TEST(Messages, WithAWrongConfigKey) {
  const TempDir folder;
  const std::string config = folder.write("wickd.yaml", "sampling:\n  frequncy: 10\n");
  expect_one_message(run({wickd_program(), "--check-config", "--config", config}), config + ":2",
                     "frequency");
}

TEST(Messages, WithoutADaemon) {
  const TempDir folder;
  for (const char* command : {"status", "top"}) {
    expect_one_message(run({wick_program(), "--socket", folder / "s", command}), "not running", "wickd");
  }
}

TEST(Record, TheCommandKeepsItsStreamsAndItsStatus) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Outcome outcome =
      run({wick_program(), "record", "-o", folder / "p.pb.gz", "--", "sh", "-c", "cat; echo e >&2; exit 7"},
          "in");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "in");
  EXPECT_THAT(outcome.err, testing::StartsWith("e\nwick: wrote "));
}

TEST(Record, TheCommandGetsTheSignalsLimitsAndDescriptorsThatItWouldHaveHad) {
  WICK_NEEDS_ROOT();
  const Words command = {"sh", "-c", "grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd"};
  EXPECT_EQ(record(command).outcome.out, run(command).out);
}

TEST(Record, TheCommandGetsItsArgumentsUnchanged) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Words command = {"printf", "<%s>", "[0-9]", "[a,b]", "[]", "", "--", "-o", "--help", "top", "++"};
  EXPECT_EQ(record(command).outcome.out, run(command).out);
  EXPECT_EQ(run(Words{wick_program(), "record", "-o", folder / "p"} + command).out, run(command).out);
}

TEST(Record, WithNoTargetRecordsTheShell) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  run({"env", "SHELL=/bin/sh", wick_program(), "record", "-o", folder / "p.pb.gz"},
      workload("split") + " 200\n");
  Recording recording;
  recording.add_file(folder / "p.pb.gz");
  EXPECT_GT(recording.total_in("samples", "half"), 50);
}

TEST(Record, ADurationEndsTheRecordingButNotTheCommand) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  Process wick({wick_program(), "record", "-o", folder / "p.pb.gz", "-d", "300ms", "--", "sh", "-c",
                "until [ -e $0 ]; do sleep 0.1; done; echo ended", folder / "go"});
  ASSERT_TRUE(eventually([&] { return wick.err().find("wrote") != std::string::npos; }));
  folder.write("go", "");
  EXPECT_EQ(wick.wait().out, "ended\n");
  EXPECT_GE(decode_pprof(read_file(folder / "p.pb.gz", SIZE_MAX).value()).value().duration, 300ms);
}

TEST(Record, AnInterruptKeepsTheProfileAndLeavesTheProcessRunning) {
  WICK_NEEDS_ROOT();
  Process target(lasting_split());
  EXPECT_GT(
      record_while(target.pid(), {}, [&] { await_cpu(target.pid(), 130ms); }).total_in("samples", "half"),
      20);
  target.signal(SIGUSR1);
  EXPECT_EQ(target.wait().status, 128 + SIGUSR1);
}

TEST(Record, RefusesBeforeRunningAnythingIfItCouldNotFinish) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  expect_one_message(
      run({wick_program(), "record", "-o", folder / "no/p.pb.gz", "--", "touch", folder / "ran"}),
      "cannot write", "-o");
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
  expect_one_message(run({wick_program(), "record", "-o", folder / "p.pb.gz", "--", folder / "missing"}),
                     "cannot run", "path");
  expect_one_message(run({wick_program(), "record", "-o", folder / "p.pb.gz", "-p", "2147483647"}),
                     "No such process", "pid");
  EXPECT_FALSE(std::filesystem::exists(folder / "p.pb.gz"));
}

}  // namespace
}  // namespace wick::test
