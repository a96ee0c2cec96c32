// Where files are sought, which are refused, and `wick archive`.
#include "analysis/query/archive.h"

#include <sys/stat.h>

#include "symbolizer/locate/file_search.h"
#include "tests/analysis/code/fixture.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;

constexpr const char* kSource =
    "int work(int n) {\n  int x = 1;\n  while (n--) x = x * x + n;  // hot line\n  return x;\n}\n";

class Files : public CodeTest {
 protected:
  Files() {
    planted_.cover("work");
    save(planted_);
  }

  // What the user sees, apart from where it was found.
  json content(const Arguments& options = {}) {
    json found = annotate("work", options);
    for (const char* const list : {"copies", "sources"}) found[list][0].erase("found_at");
    return found;
  }

  void archive(Arguments options = {}) {
    options.insert(options.begin(), {"archive", "-o", "app.zip"});
    const Outcome outcome = wick(options);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    warnings_ = outcome.err;
    profile_ = folder_ / "app.zip";
  }

  std::string program_ = compile(kSource);
  PlantedProfile planted_{program_};
};

TEST_F(Files, AreReadFromAnArchiveAfterTheyAreDeleted) {
  const json before = content();
  ASSERT_EQ(before["loops"].size(), 1);
  ASSERT_THAT(before["lines"].dump(), HasSubstr("hot line"));
  const std::string top = wick({"top", "--json"}).out;
  archive();
  fs::remove_all(folder_ / "app");
  fs::remove(folder_ / "planted.pb.gz");
  EXPECT_EQ(content(), before);
  EXPECT_EQ(warnings_, "");
  EXPECT_EQ(wick({"top", "--json"}).out, top);
  EXPECT_THAT(output_of({"unzip", "-p", profile_, "sources/*app.c"}), kSource);

  archive();  // Of itself.
  EXPECT_EQ(content(), before);
}

TEST_F(Files, InAnArchiveComeBeforeThoseAtTheRecordedPath) {
  const json before = content();
  archive();
  folder_.write("app/app.c", "edited\n");
  EXPECT_EQ(content(), before);
}

TEST_F(Files, OfDebugInformationAreArchivedToo) {
  output_of({"objcopy", "--only-keep-debug", program_, program_ + ".debug"});
  output_of({"objcopy", "--strip-all", "--add-gnu-debuglink=" + program_ + ".debug", program_});
  PlantedProfile stripped(program_);
  save(stripped.add({planted_.labels["work"]}, 1));
  archive();
  fs::remove_all(folder_ / "app");
  EXPECT_THAT(content()["lines"].dump(), HasSubstr("hot line"));
}

TEST_F(Files, OfSplitDwarfAreFoundBesideTheirOwnBuildAndArchived) {
  const std::string inlining =
      "static int step(int x) { return x * x + 3; }\n"
      "int work(int n) {\n  int x = 1;\n  while (n--) x = step(x);\n  return x;\n}\n";
  PlantedProfile split(compile(inlining, {"-gsplit-dwarf"}));
  split.cover("work");
  save(split);
  const json before = annotate("work")["instructions"];
  ASSERT_THAT(before.dump(), HasSubstr("step"));

  fs::copy(folder_ / "app", folder_ / "release");
  compile(kSource, {"-gsplit-dwarf"});
  EXPECT_EQ(annotate("work", {"--source-path", "release"})["instructions"], before);
  archive({"--source-path", "release"});
  fs::remove_all(folder_ / "release");
  EXPECT_EQ(annotate("work")["instructions"], before);
}

TEST_F(Files, AreSoughtUnderTheSourcePathAndThenHere) {
  const json before = content();
  fs::create_directories(folder_ / "elsewhere");
  fs::rename(folder_ / "app", folder_ / "elsewhere/app");
  folder_.write("app.c", "a namesake\n");
  EXPECT_EQ(content({"--source-path", "elsewhere"}), before);
  EXPECT_EQ(content({"--source-path", "elsewhere/app"}), before);

  fs::rename(folder_ / "elsewhere/app/app", folder_ / "app");
  fs::rename(folder_ / "elsewhere/app/app.c", folder_ / "app.c");
  EXPECT_EQ(content(), before);
  EXPECT_THAT(wick({"annotate", "work", "--source-path", "nowhere"}).err,
              HasSubstr("nowhere is not a directory"));
}

TEST_F(Files, WithAnotherBuildIdAreNeverUsed) {
  const std::string id = annotate("work")["copies"][0]["build_id"];
  compile(kSource, {"-O0"});
  const json found = annotate("work");
  EXPECT_TRUE(found["instructions"].empty());
  EXPECT_THAT(found["lines"].dump(), HasSubstr("hot line"));
  const auto names_both =
      AllOf(HasSubstr(program_ + " (build id " + id + ") is missing"), HasSubstr("another build id"));
  EXPECT_THAT(warnings_, names_both);

  archive();
  EXPECT_THAT(warnings_, names_both);
  EXPECT_THAT(output_of({"unzip", "-Z1", profile_}), Not(HasSubstr("binaries")));
}

TEST_F(Files, WithoutABuildIdMustAgreeWithTheProfile) {
  planted_.profile().mappings[0].build_id = 0;
  save(planted_);
  EXPECT_FALSE(annotate("work")["instructions"].empty());
  EXPECT_THAT(warnings_, HasSubstr("no build id to prove"));
  output_of({"strip", program_});  // Its exported name can still be compared with the profile.
  EXPECT_FALSE(annotate("work")["instructions"].empty());
  output_of({"strip", compile(kSource, {"-fvisibility=hidden"})});
  EXPECT_TRUE(annotate("work")["instructions"].empty());
  compile(std::string("\n") + kSource);
  EXPECT_TRUE(annotate("work")["instructions"].empty());
  EXPECT_THAT(warnings_, HasSubstr("not where the profile has them"));
}

TEST_F(Files, ThatArePrivateAreNamedAndTheirArchiveIsPrivateToo) {
  fs::permissions(folder_ / "app/app.c", fs::perms::owner_read);
  const Outcome outcome = run({build_path("bin/wick"), "archive", "-o", folder_ / "private.zip", profile_});
  EXPECT_THAT(outcome.err, HasSubstr("app.c is not world-readable"));
  EXPECT_EQ(fs::status(folder_ / "private.zip").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Files, AreNotReadUnlessRegularAndOfALimitedSize) {
  const std::string path = folder_ / "app/app.c";
  fs::resize_file(path, kMaxSourceBytes + 1);
  EXPECT_THAT(annotate("work")["lines"].dump(), Not(HasSubstr("hot line")));
  EXPECT_THAT(warnings_, HasSubstr("larger than 16 MiB"));
  for (const std::string& file : {path, program_}) {
    fs::remove(file);
    ASSERT_EQ(::mkfifo(file.c_str(), 0600), 0);
  }
  annotate("work");
  EXPECT_THAT(warnings_,
              AllOf(HasSubstr("the source " + path + " is missing"), HasSubstr("the binary " + program_)));
}

TEST_F(Files, GetNamesInAnArchiveThatStayInsideIt) {
  folder_.write("up.c", "one\n");
  planted_.profile().functions[0].file =
      planted_.string("../" + fs::path(folder_.path()).filename().string() + "/up.c");
  save(planted_);
  archive();
  EXPECT_THAT(output_of({"unzip", "-Z1", profile_}),
              AllOf(HasSubstr("/up.c"), Not(HasSubstr("..")), Not(HasSubstr("\n/"))));
  archive({"--no-sources"});
  EXPECT_THAT(output_of({"unzip", "-Z1", profile_}), Not(HasSubstr("sources")));
}

TEST_F(Files, ThatAreDamagedArchivesAreNamed) {
  archive();
  std::string bytes = read_file(profile_, 1 << 20).value();
  profile_ = folder_.write("short.zip", bytes.substr(0, bytes.size() / 2));
  const Outcome cut = wick({"top"});
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.err, HasSubstr("short.zip: the archive is damaged"));

  bytes[bytes.find("binaries/") + 200] ^= 0x55;
  profile_ = folder_.write("flipped.zip", bytes);
  EXPECT_FALSE(annotate("work")["instructions"].empty());
  EXPECT_THAT(warnings_, HasSubstr("flipped.zip: the archive is damaged: binaries/"));
}

TEST_F(Files, ThatAreZipBombsAreRefused) {
  const Fd zeros = memory_file({}).value();
  ASSERT_EQ(::ftruncate(zeros.get(), archive_limits::kFloor + 1), 0);
  ArchiveWriter writer("");
  ASSERT_OK(writer.add("zeros", zeros.get()));
  const Archive bomb = Archive::open(folder_.write("bomb.zip", writer.pack().value())).value();
  const Result<Fd> member = bomb.unpack("zeros", UINT64_MAX);
  ASSERT_FALSE(member);
  EXPECT_THAT(member.error().message, HasSubstr("the limit is 64 MiB"));
}

}  // namespace
}  // namespace wick::test
