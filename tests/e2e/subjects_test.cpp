// The files and peers that waits are on.
#include <gmock/gmock.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <set>
#include <sstream>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

using Subjects = std::map<std::string, std::string>;  // "file|peer|role", by thread.

std::string subject_of(const NamedSample& sample) {
  return sample.label("file") + "|" + sample.label("peer") + "|" + sample.label("peer_role");
}

Subjects printed(const std::string& output, size_t least = 25) {
  Subjects subjects;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line) && line != "asleep";)
    subjects[line.substr(0, line.find('|'))] = line.substr(line.find('|') + 1);
  EXPECT_GE(subjects.size(), least) << output;
  return subjects;
}

// What each of those threads has waited on for longest. On a busy machine it has other waits too.
Subjects recorded(const Recording& recording, const Subjects& threads) {
  std::map<std::string, std::map<std::string, int64_t>> times;
  for (const NamedSample& sample : recording.samples) {
    const auto blocked = sample.values.find("blocked");
    if (blocked != sample.values.end() && blocked->second > 0 && threads.contains(sample.label("thread")))
      times[sample.label("thread")][subject_of(sample)] += blocked->second;
  }
  Subjects subjects;
  for (const auto& [thread, each] : times)
    subjects[thread] = std::ranges::max_element(each, {}, [](const auto& one) { return one.second; })->first;
  return subjects;
}

Subjects await_waits(Process& program) {
  EXPECT_TRUE(eventually([&] { return program.out().ends_with("asleep\n"); })) << program.err();
  return printed(program.out());
}

Subjects open_waits_in(const Daemon& daemon, const Subjects& threads) {
  Subjects subjects;
  eventually([&] { return (subjects = recorded(daemon.query(), threads)).size() == threads.size(); });
  return subjects;
}

bool has_subject(const NamedSample& sample) { return subject_of(sample) != "||"; }

TEST(PortableSubjects, AWaitThatHasEndedNamesItsFileOrPeer) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Recording recording = record({workload("subjects"), folder.path(), "finish"}, {"-F", "19"});
  const Subjects truth = printed(recording.outcome.out);
  EXPECT_THAT(recorded(recording, truth), testing::ContainerEq(truth));
  EXPECT_EQ(recording.total("runqueue", has_subject) + recording.total("cpu", has_subject), 0);
}

TEST(PortableSubjects, AWaitFromBeforeTheDaemonNamesItsFileOrPeer) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  Process program({workload("subjects"), folder.path(), "stay"});
  const Subjects truth = await_waits(program);
  const Daemon daemon(only(program) + kNotAdaptive);
  EXPECT_THAT(open_waits_in(daemon, truth), testing::ContainerEq(truth));
}

TEST(Subjects, TheKeyTurnsThemOffAndAReloadOn) {
  WICK_NEEDS_ROOT();
  const TempDir first;
  const TempDir second;
  Held finishing({workload("subjects"), first.path(), "finish"});
  Held staying({workload("subjects"), second.path(), "stay"});
  const std::string targets = only({finishing.pid(), staying.pid()}) + kNotAdaptive;
  const Daemon daemon(targets + "off_cpu: {files_and_peers: false}\n");
  const Subjects threads = printed(finishing.run().out);
  EXPECT_EQ(open_waits_in(daemon, threads).size(), threads.size());
  EXPECT_EQ(daemon.query().total("blocked", has_subject), 0);

  daemon.write_config(targets);
  ASSERT_EQ(daemon.wick({"reload"}).status, 0);
  staying.release();
  await_waits(staying);
  EXPECT_TRUE(eventually([&] { return daemon.query().total("blocked", with("file", second / "fifo")) > 0; }));
}

TEST(Subjects, ASyncAReadAndAPageFaultNameTheirFile) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  struct statfs system{};
  ASSERT_EQ(::statfs(folder.path().c_str(), &system), 0);
  if (system.f_type == TMPFS_MAGIC) GTEST_SKIP() << "the temporary directory is on no disk";
  const Recording recording = record({workload("subjects"), folder.path(), "disk"}, {"--threshold", "10us"});
  const Subjects truth = printed(recording.outcome.out, 0);
  if (truth.empty()) GTEST_SKIP() << "the disk never made the program wait";
  EXPECT_THAT(recorded(recording, truth), testing::ContainerEq(truth));
}

TEST(Subjects, ShortWaitsForManyPeersMakeFewRowsAndLoseNoTime) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const double began = now();
  Recording recording = record({workload("subjects"), folder.path(), "many"}, {"--threshold", "100us"});
  const double seconds = (now() - began) / 1e9;
  std::map<std::string, std::set<std::string>> peers;
  for (const NamedSample& sample : recording.samples) {
    if (sample.labels.contains("peer") && !sample.labels.contains("stall"))
      peers[sample.label("thread")].insert(sample.label("peer"));
  }
  EXPECT_THAT(peers["clients"], testing::ElementsAre("127.0.0.1"));
  EXPECT_THAT(peers["servers"].size(), testing::AllOf(testing::Gt(1U), testing::Le(32 * (seconds + 2))));
  EXPECT_TRUE(peers["servers"].size() > 200 || recording.lost["files_and_peers"] > 0);
  EXPECT_GT(recording.total("blocked", with("thread", "servers")), 0.3e9);
}

}  // namespace
}  // namespace wick::test
