// Which files the worker gets when it asks for them.
#include "symbolizer/locate/debug_access.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "symbolizer/locate/foreign_files.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using Base = DebugPath::Base;

class DebugAccess : public testing::Test {
 protected:
  DebugAccess() {
    fs::create_directories(folder_ / "root/usr/lib/debug");
    fs::create_directories(folder_ / "debug");
    target_.root = open_file(folder_ / "root", O_PATH).value();
  }

  std::string write_elf(const std::string& name) {
    return folder_.write(name, "\177ELF" + std::string(60, '\0'));
  }

  bool granted(Base base, const std::string& path) {
    return static_cast<bool>(open_debug_file(
        {base, path}, target_, std::chrono::steady_clock::time_point::max(), false, folder_ / "debug"));
  }

  TempDir folder_;
  CodeFile target_{.uid = ::getuid(), .gid = ::getgid()};
};

TEST_F(DebugAccess, PathsAndLinksStayInsideTheTargetsRoot) {
  write_elf("root/inside");
  fs::create_symlink("/inside", folder_ / "root/link_in");
  fs::create_symlink(write_elf("outside"), folder_ / "root/link_out");
  EXPECT_TRUE(granted(Base::kTargetRoot, "/link_in"));
  EXPECT_FALSE(granted(Base::kTargetRoot, "/link_out"));
  EXPECT_FALSE(granted(Base::kTargetRoot, "/../outside"));
}

TEST_F(DebugAccess, PathsAndLinksMustEndInsideTheDebugFolder) {
  fs::create_symlink(write_elf("debug/inside"), folder_ / "debug/link_in");
  fs::create_symlink(write_elf("debugger"), folder_ / "debug/link_out");
  EXPECT_TRUE(granted(Base::kDebugFolder, "/link_in"));
  EXPECT_FALSE(granted(Base::kDebugFolder, "/link_out"));
  EXPECT_FALSE(granted(Base::kDebugFolder, "/../debugger"));
  EXPECT_FALSE(granted(Base::kDebugFolder, "ger"));
}

TEST_F(DebugAccess, AContainersOwnDebugFolderIsSearched) {
  write_elf("root/usr/lib/debug/own");
  EXPECT_TRUE(granted(Base::kDebugFolder, "/own"));
}

TEST_F(DebugAccess, OnlyRegularElfFilesAreGranted) {
  ASSERT_EQ(::mkfifo((folder_ / "root/fifo").c_str(), 0666), 0);
  folder_.write("root/text", std::string(100, 'x'));
  for (const char* path : {"/fifo", "/text", "/usr"}) EXPECT_FALSE(granted(Base::kTargetRoot, path)) << path;
}

TEST_F(DebugAccess, AFileIsOpenedWithTheTargetsRights) {
  WICK_NEEDS_ROOT();
  target_.uid = target_.gid = 12345;
  const std::string file = write_elf("root/private");
  fs::permissions(file, fs::perms::owner_read | fs::perms::group_read);
  EXPECT_FALSE(granted(Base::kTargetRoot, "/private"));
  ASSERT_EQ(::chown(file.c_str(), 0, target_.gid), 0);
  EXPECT_TRUE(granted(Base::kTargetRoot, "/private"));
  ASSERT_EQ(::chown(file.c_str(), 0, 0), 0);
  EXPECT_TRUE(open_file(file)) << "the calling thread keeps its own rights";
}

TEST(ParkedFiles, DoNotKeepOtherProgramsOfRootFromPassingDescriptors) {
  WICK_NEEDS_ROOT();
  std::vector<OpenedFiles> parked(100);
  for (OpenedFiles& files : parked) {
    files = open_abandonably([] { return OpenedFiles{Fd(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC))}; });
    ASSERT_TRUE(files.readable);
  }
  const Outcome other =
      run({"prlimit", "--nofile=64", "setpriv", "--bounding-set=-all", "/usr/bin/python3", "-c",
           "import socket; a, b = socket.socketpair(); socket.send_fds(a, [b'x'], [2])"});
  EXPECT_EQ(other.status, 0) << other.err;
}

}  // namespace
}  // namespace wick::test
