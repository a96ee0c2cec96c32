// What `wick record` leaves on the disk, and to whom.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "profile/pprof/pprof.h"
#include "tests/e2e/load.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string contents(const std::string& path) { return read_file(path, SIZE_MAX).value_or(""); }

class RecordOutput : public testing::Test {
 protected:
  void SetUp() override { WICK_NEEDS_ROOT(); }

  [[nodiscard]] Words record_command() const { return {wick_program(), "record", "-o", file_}; }

  // The folder `disk` has 1 MiB, for this script alone. "$@" records into it.
  [[nodiscard]] Outcome on_small_disk(const std::string& script) const {
    fs::create_directory(folder_ / "disk");
    return run({"env", "-C", folder_.path(), "TMPDIR=" + folder_.path(), "unshare", "--mount", "sh", "-c",
                "mount -t tmpfs -o size=1m none disk && " + script, "sh", wick_program(), "record", "-o",
                "disk/p.pb.gz", "--"});
  }

  TempDir folder_;
  std::string file_ = folder_ / "p.pb.gz";
};

TEST_F(RecordOutput, AKillLeavesWhatWasRecordedAndSaysThatItIsUnfinished) {
  folder_.write("p.pb.gz", "earlier");
  const Process target(lasting_split());
  Process wick(record_command() + Words{"-p", std::to_string(target.pid())});
  const auto seconds = [this] {
    const Result<Profile> profile = decode_pprof(contents(file_));
    return profile ? profile->duration / std::chrono::seconds(1) : 0;
  };
  ASSERT_TRUE(eventually([&] { return seconds() >= 2; }));
  wick.signal(SIGKILL);
  wick.wait();

  Recording recording;
  recording.add_file(file_);
  EXPECT_GT(recording.total_in("samples", "half"), 20);
  EXPECT_EQ(recording.lost["unfinished"], 1);
  EXPECT_EQ(contents(file_ + ".old"), "earlier");
}

TEST_F(RecordOutput, TheEarlierRecordingIsKeptAndNotTheUnfinishedOne) {
  folder_.write("p.pb.gz", "earlier");
  const std::string wait_for_first_write = "until [ -e \"$0.old\" ]; do sleep 0.1; done";
  const Outcome outcome =
      run(record_command() + Words{"--", "timeout", "120", "sh", "-c", wait_for_first_write, file_});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("is kept as p.pb.gz.old"));
  EXPECT_EQ(contents(file_ + ".old"), "earlier");
  EXPECT_FALSE(decode_pprof(contents(file_)).value().metadata.lost.contains("unfinished"));
}

TEST_F(RecordOutput, ACommandThatCannotRunLeavesTheEarlierRecordingInPlace) {
  folder_.write("p.pb.gz", "earlier");
  EXPECT_EQ(run(record_command() + Words{"--", folder_ / "missing"}).status, 1);
  EXPECT_EQ(contents(file_), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 1);
}

TEST_F(RecordOutput, AFullDiskIsFoundBeforeTheCommandRuns) {
  const Outcome outcome = on_small_disk("fallocate -l 1m disk/fill && \"$@\" touch ran");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
  EXPECT_FALSE(fs::exists(folder_ / "ran"));
}

TEST_F(RecordOutput, ADiskThatFillsMeanwhileDoesNotCostTheRecording) {
  const Outcome outcome =
      on_small_disk("\"$@\" sh -c 'cat /dev/zero >disk/fill; " + workload("split") + " 200'");
  EXPECT_EQ(outcome.status, 1);
  const size_t path = outcome.err.find(folder_ / "wick-");
  ASSERT_NE(path, std::string::npos) << outcome.err;
  Recording recording;
  recording.add_file(outcome.err.substr(path, outcome.err.find('\n', path) - path));
  EXPECT_GT(recording.total_in("samples", "half"), 20);
}

TEST_F(RecordOutput, UnderSudoTheProfileBelongsToWhoTypedItAndTheCommandStaysRoots) {
  folder_.write("p.pb.gz", "root's");
  const Outcome outcome =
      run(Words{"env", "SUDO_UID=4321", "SUDO_GID=4322"} + record_command() + Words{"--", "id", "-u"});
  EXPECT_EQ(outcome.out, "0\n");
  struct stat status{};
  ASSERT_EQ(::stat(file_.c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, 4321);
  EXPECT_EQ(status.st_gid, 4322);
}

TEST_F(RecordOutput, TheCommandRunsAsTheUserAsLoginWouldRunIt) {
  const Words command = {"sh", "-c",
                         "id; echo $HOME $USER $LOGNAME; grep -E '^Cap(Prm|Eff)' /proc/self/status"};
  const std::string expected =
      run(Words{"setpriv", "--reuid=nobody", "--regid=nogroup", "--init-groups", "--reset-env"} + command)
          .out;
  ASSERT_THAT(expected, HasSubstr("(nobody)"));
  const Recording recording = record(command, {"--user", "nobody"});
  EXPECT_EQ(recording.outcome.out, expected);

  const Outcome unknown = run(record_command() + Words{"--user", "no such user", "--", "true"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("there is no user"));
}

}  // namespace
}  // namespace wick::test
