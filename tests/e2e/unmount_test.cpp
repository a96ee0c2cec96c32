// Letting go of the files of programs that have ended.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>

#include <filesystem>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// It takes under 5 s. The rest is for a busy machine, and is far from the time for which a file is known.
constexpr auto kPatience = 60s;

class Unmount : public testing::Test {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    ASSERT_EQ(::unshare(CLONE_NEWNS), 0);
    ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  }
  void TearDown() override {
    for (const std::string& folder : mounts_) ::umount2(folder.c_str(), MNT_DETACH);
  }

  // A tmpfs, or else a second view of `source`.
  std::string mount(const std::string& name, const std::string& source = "") {
    const std::string folder = mounts_.emplace_back(folder_ / name);
    fs::create_directory(folder);
    EXPECT_EQ(::mount(source.empty() ? "tmpfs" : source.c_str(), folder.c_str(), "tmpfs",
                      source.empty() ? 0 : MS_BIND, nullptr),
              0);
    return folder;
  }

  static bool unmounts(const std::string& folder) {
    const auto began = std::chrono::steady_clock::now();
    const bool is_gone = eventually([&] { return ::umount(folder.c_str()) == 0; }, kPatience);
    measured("seconds until umount", (std::chrono::steady_clock::now() - began) / 1.0s);
    return is_gone;
  }

  TempDir folder_;
  Words mounts_;
};

TEST_F(Unmount, WorksSoonAfterTheLastProcessThereHasEndedAndNoNameIsLost) {
  const std::string disk = mount("disk");
  const std::string shared = mount("shared");
  const std::string view = mount("view", shared);
  const std::string root = mount("root", "/");
  fs::copy(workload("split"), disk + "/deleted");
  fs::copy(workload("split"), shared + "/split");
  const Daemon daemon(own_processes() + "sampling: {frequency: 499, adaptive: false}\n");

  // One is deleted as it ends, one goes on running through another mount, and one has generated code.
  run({"sh", "-c", disk + "/deleted 200 && rm " + disk + "/deleted"});
  run({view + "/split", "100"});
  const Process lasting(lasting_split(shared + "/split"));
  Process jit({"chroot", root, workload("generated"), "name=compiled", "run=200"});
  const std::string map = "/tmp/perf-" + std::to_string(jit.pid()) + ".map";
  EXPECT_EQ(jit.wait().status, 0);
  for (const std::string& folder : {root, view, disk}) EXPECT_TRUE(unmounts(folder)) << folder;
  fs::remove(map);

  const Recording recording = daemon.query();
  const auto share_in = [&](const std::string& comm, const std::string& function) {
    const auto is_its = [&](const NamedSample& sample) { return sample.label("comm") == comm; };
    return recording.total("cpu", [&](const NamedSample& s) { return is_its(s) && s.has(function); }) /
           recording.total("cpu", is_its);
  };
  EXPECT_GT(share_in("deleted", "main"), 0.9);
  EXPECT_GT(share_in("split", "main"), 0.9);
  EXPECT_GT(share_in("generated", "compiled"), 0.8);
}

TEST_F(Unmount, AProgramThatComesBackIsOpenedAgain) {
  const std::string disk = mount("disk");
  const std::string view = mount("view", disk);
  fs::copy(workload("generated"), disk + "/program");
  const Daemon daemon(own_processes() + "sampling: {frequency: 499, adaptive: false}\n");
  run({view + "/program", "sleep=20", "sleep=300"});  // It is met as its first wait ends.
  ASSERT_TRUE(unmounts(view));

  // It now runs code that has not been named, and cannot be opened once it has ended.
  run({"sh", "-c", disk + "/program run=200 && rm " + disk + "/program"});
  const Recording recording = daemon.query();
  const auto is_named = [](const NamedSample& sample) { return sample.has("work") && sample.has("main"); };
  EXPECT_GT(recording.total("cpu", is_named), 100e6);
  EXPECT_TRUE(unmounts(disk));
}

}  // namespace
}  // namespace wick::test
