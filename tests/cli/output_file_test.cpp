// No -o costs a profile.
#include <sys/stat.h>

#include <filesystem>

#include "profile/pprof/gzip.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Words = std::vector<std::string>;

std::string contents(const std::string& path) { return read_file(path, SIZE_MAX).value_or(""); }

class OutputFile : public CommandTest {
 protected:
  [[nodiscard]] Outcome write(Words command, const std::string& output, const std::string& input) const {
    command.insert(command.end(), {"-o", output, input});
    return wick(command);
  }

  std::string before_ = contents(file_);
  std::vector<Words> other_kinds_ = {
      {"report"}, {"flame"}, {"export", "--format=folded"}, {"export", "--format=speedscope"}};
};

TEST_F(OutputFile, WhatIsNoProfileNeverReplacesOne) {
  const std::string second = folder_.write("second.pb.gz", before_);
  fs::create_symlink(file_, folder_ / "link");
  for (const Words& command : other_kinds_) {
    // By its name, by another name, in a folder, and as in `-o *.pb.gz`.
    for (const std::string& input : {file_, folder_ / "link", folder_.path(), second}) {
      const Outcome outcome = write(command, file_, input);
      EXPECT_EQ(outcome.status, 2) << command[0] << " " << input;
      EXPECT_THAT(outcome.err, HasSubstr("would overwrite"));
      ASSERT_EQ(contents(file_), before_);
    }
  }
}

TEST_F(OutputFile, NorAnArchiveOrAProfileThatIsNotGzipped) {
  const std::string archive = folder_ / "a.zip";
  ASSERT_EQ(write({"archive"}, archive, file_).status, 0);
  const std::string zip = contents(archive);
  const std::string plain = folder_.write("plain.pb", gunzip(before_, SIZE_MAX).value());
  for (const Words& command : other_kinds_) {
    for (const std::string& output : {archive, plain}) EXPECT_EQ(write(command, output, file_).status, 2);
  }
  EXPECT_EQ(write({"archive", "--comm=db"}, archive, archive).status, 0);
  EXPECT_EQ(contents(archive + ".old"), zip);
}

TEST_F(OutputFile, ButItReplacesItsOwnEarlierOutput) {
  for (const Words& command : other_kinds_) EXPECT_EQ(write(command, folder_ / "out", file_).status, 0);
  EXPECT_FALSE(fs::exists(folder_ / "out.old"));
}

TEST_F(OutputFile, AProfileKeepsTheOneThatItReplaces) {
  for (const char* command : {"export", "symbolize"}) {
    folder_.write("example.pb.gz", before_);
    const Outcome outcome = write({command, "--comm=db"}, file_, file_);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("is kept as example.pb.gz.old"));
    EXPECT_EQ(decode_pprof(contents(file_)).value().samples.size(), 1);
    EXPECT_EQ(contents(file_ + ".old"), before_);

    EXPECT_EQ(write({command, "--comm=app"}, file_, file_ + ".old").status, 2);
    EXPECT_EQ(contents(file_ + ".old"), before_);
    fs::remove(file_ + ".old");
  }
}

TEST_F(OutputFile, AStrangersFileInASharedFolderDoesNotEarnThemTheOutput) {
  WICK_NEEDS_ROOT();
  const std::string planted = folder_.write("out", "");
  const auto owner_after_writing = [&](fs::perms of_folder) {
    fs::permissions(folder_.path(), of_folder);
    EXPECT_EQ(::chown(planted.c_str(), 4321, 4321), 0);
    EXPECT_EQ(write({"export"}, planted, file_).status, 0);
    struct stat status{};
    EXPECT_EQ(::stat(planted.c_str(), &status), 0);
    return status.st_uid;
  };
  EXPECT_EQ(owner_after_writing(fs::perms(0755)), 4321);
  EXPECT_NE(owner_after_writing(fs::perms(01777)), 4321);
}

}  // namespace
}  // namespace wick::test
