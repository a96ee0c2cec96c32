// Programs whose file changes, or lies on an overlay.
#include <algorithm>
#include <filesystem>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;

void objcopy(const Words& options, const std::string& to) {
  ASSERT_EQ(run(Words{"objcopy"} + options + Words{workload("split"), to}).status, 0);
}

// Two builds of one size and time, in which `half` has different names.
class Overwritten : public testing::Test {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    for (const std::string name : {"old", "new"})
      objcopy({"--strip-debug", "--redefine-sym", "half=in_" + name}, folder_ / name);
    fs::last_write_time(folder_ / "new", fs::last_write_time(folder_ / "old"));
    ASSERT_EQ(fs::file_size(folder_ / "new"), fs::file_size(folder_ / "old"));
  }

  // Each build runs under its own name, through a link to the one file.
  [[nodiscard]] Recording record_script(const std::string& script) const {
    return record({"/bin/sh", "-c", "cd $0; cp -p old app; mkdir as; ln app as/old; ln app as/new; " + script,
                   folder_.path()});
  }

  static bool has_own_names(const NamedSample& s) {
    return !s.has(s.label("comm") == "old" ? "in_new" : "in_old");
  }

  TempDir folder_;
};

TEST_F(Overwritten, AProgramOfTheSameSizeAndTimeHasItsNewNames) {
  const Recording recording = record_script("as/old 200 300; cp -p new app; as/new 200");
  EXPECT_GT(recording.total_in("samples", "in_new"), 30);
  EXPECT_EQ(recording.others(has_own_names), "");
}

TEST_F(Overwritten, SamplesThatWereNotNamedYetNeverGetThoseNames) {
  const Recording recording = record_script("as/old 200; cp -p new app");
  EXPECT_GT(recording.total("samples", [](const NamedSample& s) { return s.label("comm") == "old"; }), 60);
  EXPECT_EQ(recording.others(has_own_names), "");
}

TEST(PortableFileVersions, LinkingRenamingAndDeletingAProgramCostsNoName) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  fs::copy_file(workload("split"), folder / "split");
  const std::string script =
      "cd $0; ./split 100000 50 & until grep -q split /proc/$!/comm; do sleep 0.05; done; "
      "for change in true 'chmod 700 split' 'ln split link' 'mv link moved' 'rm split'; do "
      "$change; sleep 0.2; done; kill $!; wait; rm moved";
  const Recording recording = record({"/bin/sh", "-c", script, folder.path()}, {"-F", portable_rate()});
  EXPECT_GT(recording.total_in("cpu", "half"), 0);
  EXPECT_EQ(recording.others([](const NamedSample& s) {
    return std::ranges::none_of(s.frames, [](const NamedFrame& frame) {
      return frame.module.ends_with("/split") && frame.function.empty();
    });
  }),
            "");
}

TEST(FileVersions, AProgramThatIsLinkedAgainAndAgainIsOpenOnceAndStaysWhole) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  fs::copy_file(workload("split"), folder / "split");
  const Process program(lasting_split(folder / "split"));
  Daemon daemon(only(program) + kFast);
  const auto descriptors = [&] {
    const fs::directory_iterator all("/proc/" + std::to_string(daemon.process().pid()) + "/fd");
    return std::count_if(begin(all), end(all), [&](const fs::path& link) {
      std::error_code closed;
      return fs::read_symlink(link, closed) == folder / "split";
    });
  };
  const auto named = [&] { return daemon.query().total_in("samples", "half"); };
  ASSERT_TRUE(eventually([&] { return named() > 0; }));
  const auto at_first = descriptors();
  ASSERT_GT(at_first, 0);
  for (int i = 0; i < 10; ++i) {
    fs::create_hard_link(folder / "split", folder / std::to_string(i));
    const double before = named();
    ASSERT_TRUE(eventually([&] { return named() > before; }));
  }
  EXPECT_TRUE(eventually([&] { return descriptors() <= at_first; })) << descriptors();
  EXPECT_EQ(daemon.query().others([](const NamedSample& s) { return !s.has("half") || s.has("main"); }), "");
}

TEST(FileVersions, ARunningProgramKeepsItsNamesWhenItAndItsDebugFileAreDeleted) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  objcopy({"--only-keep-debug"}, folder / "split.debug");
  objcopy({"--strip-all", "--add-gnu-debuglink=" + (folder / "split.debug")}, folder / "split");
  const Process program(lasting_split(folder / "split"));
  const Daemon daemon(only(program) + kFast);
  const auto named = [&] { return daemon.query().total_in("samples", "half"); };
  ASSERT_TRUE(eventually([&] { return named() > 0; }));
  fs::remove(folder / "split.debug");
  fs::remove(folder / "split");
  const double before = named();
  EXPECT_TRUE(eventually([&] { return named() > before + 10; }));
}

TEST(FileVersions, AProgramOnAnOverlayHasItsPathThereAndItsDebugLink) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  for (const char* name : {"programs/bin", "debug/bin", "merged"}) fs::create_directories(folder / name);
  objcopy({"--only-keep-debug"}, folder / "debug/bin/split.debug");
  objcopy({"--strip-all", "--add-gnu-debuglink=" + (folder / "debug/bin/split.debug")},
          folder / "programs/bin/split");
  const std::string program = folder / "merged/bin/split";
  const Recording recording = record(
      {program, "200"}, {},
      {"unshare", "--mount", "sh", "-c",
       "cd $0 && mount -t overlay -o lowerdir=programs:debug none merged && exec \"$@\"", folder.path()});
  EXPECT_GT(recording.total("samples",
                            [&](const NamedSample& s) {
                              return s.has("half") &&
                                     std::ranges::find(s.frames, "half", &NamedFrame::function)->module ==
                                         program;
                            }),
            30)
      << recording.outcome.err;
}

}  // namespace
}  // namespace wick::test
