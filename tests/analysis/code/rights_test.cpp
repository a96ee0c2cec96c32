// Root shows a program's files only as far as those who chose their paths could read them.
#include <fmt/core.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/xattr.h>

#include <random>
#include <thread>

#include "symbolizer/locate/path_rights.h"
#include "tests/analysis/code/fixture.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;

constexpr uid_t kUser = 61002;
constexpr const char* kCode =
    "int work(int n) {\n  while (n > 1) n = n % 2 ? 3 * n + 1 : n / 2;\n  return n;\n}\n";
constexpr const char* kMarked = "work(marked)\nmarked\nmarked\nmarked\n";

void give(const std::string& path, uid_t owner) {
  ASSERT_EQ(::lchown(path.c_str(), owner, owner), 0) << path;
}

class Rights : public CodeTest {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    fs::permissions(folder_.write("secret", kMarked), fs::perms(0600));
    fs::create_directory(folder_ / "home");
    fs::permissions(folder_ / "home", fs::perms(0700));
    folder_.write("home/a.c", kMarked);
  }

  // A program whose debug information names `source`, and a profile of it.
  void plant(const std::string& source, uid_t owner, const Arguments& flags = {}) {
    program_ = compile(fmt::format("#line 1 \"{}\"\n{}", source, kCode), flags);
    give(program_, owner);
    planted_.emplace(program_);
    sample();
  }

  void sample() {
    planted_->add({planted_->labels["work"]}, 1);
    save(*planted_);
  }

  // As Wick records it on this host. -1 is a process in a container.
  void run_as(int64_t uid) {
    utsname system{};
    ::uname(&system);
    Profile& profile = planted_->profile();
    profile.metadata.host = system.nodename;
    for (std::vector<Label>& labels : profile.label_sets)
      labels = {{.key = planted_->string("host_uid"), .number = uid}};
    save(*planted_);
  }

  void make_script() {
    planted_->profile().mappings[0] = {planted_->string("[python]"), 0, 0, UINT32_MAX};
    save(*planted_);
  }

  // `annotate` and `archive` must agree.
  bool is_shown(Arguments options = {}) {
    const bool in_lines = annotate("work", options)["lines"].dump().find("marked") != std::string::npos;
    options.insert(options.begin(), {"archive", "-o", "all.zip"});
    EXPECT_EQ(wick(options).status, 0);
    EXPECT_EQ(output_of({"unzip", "-p", folder_ / "all.zip"}).find(kMarked) != std::string::npos, in_lines);
    return in_lines;
  }

  std::string program_;
  std::optional<PlantedProfile> planted_;
};

TEST_F(Rights, AFileThatTheProgramsOwnerCannotReadIsWithheldWithTheFix) {
  plant(folder_ / "secret", kUser);
  run_as(0);
  EXPECT_FALSE(is_shown());
  const auto says_so = AllOf(HasSubstr("secret is withheld: the user 61002"), HasSubstr("--source-path"));
  EXPECT_THAT(warnings_, says_so);
  EXPECT_THAT(wick({"report", "-o", "r.html"}).err, AllOf(says_so, Not(HasSubstr("the report quotes it"))));
  EXPECT_THAT(wick({"archive", "-o", "all.zip"}).err, says_so);
  EXPECT_FALSE(annotate("work")["instructions"].empty());
  EXPECT_FALSE(is_shown({"--source-path", folder_.path()}));
}

TEST_F(Rights, AnOwnersPrivateSourcesAreShown) {
  plant(folder_ / "secret", 0);
  EXPECT_TRUE(is_shown());
  plant(folder_ / "home/a.c", kUser);
  give(folder_ / "home", kUser);
  EXPECT_TRUE(is_shown());
  EXPECT_EQ(warnings_, "");
}

TEST_F(Rights, AReportWithAPrivateSourceIsPrivateWhateverItReplaces) {
  const auto mode_with = [this](const std::string& source) {
    plant(source, 0);
    const std::string report = folder_.write("r.html", "");
    fs::permissions(report, fs::perms(0644));
    EXPECT_EQ(wick({"report", "-o", report}).status, 0);
    return fs::status(report).permissions();
  };
  EXPECT_EQ(mode_with(folder_.write("public", kMarked)), fs::perms(0644));
  EXPECT_EQ(mode_with(folder_ / "secret"), fs::perms(0600));
  EXPECT_EQ(mode_with(folder_ / "home/a.c"), fs::perms(0600));
}

TEST_F(Rights, AUserSeesTheirOwnScriptInAnotherToolsProfile) {
  plant(folder_ / "home/a.c", kUser);
  make_script();
  give(folder_ / "home", kUser);
  EXPECT_FALSE(is_shown());

  give(profile_, kUser);
  fs::copy_file(build_path("bin/wick"), folder_ / "wick");
  EXPECT_THAT(output_of({"setpriv", fmt::format("--reuid={}", kUser), fmt::format("--regid={}", kUser),
                         "--clear-groups", folder_ / "wick", "annotate", "work", profile_}),
              HasSubstr("marked"));
}

TEST_F(Rights, OnlyTheSourcePathOpensAFolder) {
  plant(folder_ / "home/a.c", kUser);
  EXPECT_FALSE(is_shown());
  EXPECT_TRUE(is_shown({"--source-path", "home"}));

  plant("/nowhere/a.c", kUser);
  EXPECT_THAT(run({"env", "-C", folder_ / "home", build_path("bin/wick"), "annotate", "work", profile_}).out,
              AllOf(HasSubstr("(withheld)"), Not(HasSubstr("marked"))));
}

TEST_F(Rights, ALinkGivesNoMoreThanItsOwnerHas) {
  plant(folder_ / "link.c", 0);
  fs::create_symlink("home/a.c", folder_ / "link.c");
  EXPECT_TRUE(is_shown());
  give(folder_ / "link.c", kUser);
  EXPECT_FALSE(is_shown());
  EXPECT_FALSE(is_shown({"--source-path", folder_.path()}));
}

TEST_F(Rights, WithoutTheBinaryTheyAreThoseOfWhoeverRanIt) {
  plant(folder_ / "secret", kUser);
  fs::remove(program_);
  EXPECT_FALSE(is_shown());
  run_as(kUser);
  EXPECT_FALSE(is_shown());
  run_as(0);
  EXPECT_TRUE(is_shown());
  give(folder_ / "app", kUser);
  EXPECT_FALSE(is_shown());
}

TEST_F(Rights, RootsBinaryDoesNotSpeakForPathsThatItLacks) {
  plant(folder_ / "app/app.c", 0);
  planted_->profile().functions[0].file = planted_->string(folder_ / "secret");
  run_as(kUser);
  EXPECT_FALSE(is_shown());
}

TEST_F(Rights, AScriptHasThoseOfWhoeverRanItOnThisHost) {
  plant(folder_ / "secret", 0);
  make_script();
  EXPECT_FALSE(is_shown());
  for (const int64_t uid : {int64_t{kUser}, int64_t{-1}, int64_t{0}}) {
    run_as(uid);
    EXPECT_EQ(is_shown(), uid == 0) << uid;
  }
  planted_->profile().metadata.host = "another";
  save(*planted_);
  EXPECT_FALSE(is_shown());
}

TEST_F(Rights, AnImagesProgramIsNotRoots) {
  plant(folder_ / "secret", 0);
  run_as(-1);
  EXPECT_FALSE(is_shown());
  fs::create_directory(folder_ / "image");
  fs::rename(program_, folder_ / "image/app");
  EXPECT_FALSE(is_shown({"--source-path", "image"}));
  EXPECT_FALSE(annotate("work", {"--source-path", "image"})["instructions"].empty());
}

TEST_F(Rights, AnotherUsersProfileHasNoMoreThanThatUser) {
  plant(folder_ / "secret", 0);
  run_as(0);
  give(profile_, kUser);
  EXPECT_FALSE(is_shown());
  fs::permissions(program_, fs::perms(0700));
  EXPECT_TRUE(annotate("work")["instructions"].empty());
  EXPECT_THAT(warnings_, HasSubstr(program_ + " is withheld"));
  EXPECT_THAT(output_of({"env", "SUDO_UID=61002", build_path("bin/wick"), "annotate", "work", profile_}),
              HasSubstr("marked"));
}

TEST_F(Rights, APrivateBinaryTakesItsBuildIdOrTheRightToReadIt) {
  plant(folder_ / "app/app.c", 0);
  fs::permissions(program_, fs::perms(0700));
  run_as(kUser);
  EXPECT_FALSE(annotate("work")["instructions"].empty());
  planted_->profile().mappings[0].build_id = 0;
  save(*planted_);
  EXPECT_TRUE(annotate("work")["instructions"].empty());
}

TEST_F(Rights, HoldForDebugLinksAndSplitDwarf) {
  plant("a.c", kUser, {"-gsplit-dwarf"});
  for (const fs::directory_entry& file : fs::directory_iterator(folder_ / "app")) {
    if (file.path().extension() == ".dwo") fs::permissions(file, fs::perms(0600));
  }
  annotate("work");
  EXPECT_THAT(warnings_, HasSubstr(".dwo is withheld"));

  output_of({"objcopy", "--only-keep-debug", program_, program_ + ".debug"});
  output_of({"objcopy", "--strip-debug", "--add-gnu-debuglink=" + program_ + ".debug", program_});
  give(program_, kUser);
  fs::permissions(program_ + ".debug", fs::perms(0600));
  EXPECT_THAT(wick({"archive", "-o", "all.zip"}).err, HasSubstr("app.debug is withheld"));
  EXPECT_THAT(output_of({"unzip", "-Z1", folder_ / "all.zip"}), Not(HasSubstr("app.debug")));
}

TEST_F(Rights, TheKernelsFilesAreNoSources) {
  plant("/sys/devices/system/cpu/online", 0);
  EXPECT_THAT(column<json>(annotate("work")["lines"], "text"), testing::Each(json()));
}

TEST_F(Rights, ARecordingSaysWhoRanAScript) {
  const auto record = [this](Arguments command) {
    profile_ = folder_ / "recorded.pb.gz";
    command.insert(command.begin(), {build_path("bin/wick"), "record", "-o", profile_, "--"});
    output_of(command);
  };
  const std::string script =
      "import sys, time\nexec(compile('def work():\\n  while time.process_time() < 0.6: sum(range(999))', "
      "sys.argv[1], 'exec'))\nwork()";
  record({"/usr/bin/python3", "-S", "-c", script, folder_ / "secret"});
  EXPECT_THAT(annotate("work")["lines"].dump(), HasSubstr("marked"));
  record({"setpriv", "--reuid=61002", "/usr/bin/python3", "-S", "-c", script, folder_ / "secret"});
  EXPECT_THAT(annotate("work")["lines"].dump(), Not(HasSubstr("marked")));
  EXPECT_THAT(warnings_, HasSubstr("secret is withheld: the user 61002"));

  const std::string spin = "int main() { for (volatile int i = 0; i < 200000000; ++i) {} }\n";
  output_of({"gcc", "-static", folder_.write("spin.c", spin), "-o", folder_ / "spin"});
  record({"chroot", folder_.path(), "/spin"});
  EXPECT_EQ(json::parse(wick({"top", "--json", "--by", "host_uid"}).out)["rows"][0]["name"], "-1");
}

// The worker gets none of the environment, so it keeps the real libelf.
TEST_F(Rights, OnlyTheWorkerParsesBinaries) {
  const std::string stub = folder_ / "stub.so";
  fs::rename(compile("void* elf_begin(int fd, int command, void* parent) { __builtin_trap(); }\n"), stub);
  plant(folder_ / "app/app.c", 0);
  const auto without_libelf = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), {"env", "-C", folder_.path(), "LD_PRELOAD=" + stub,
                                         "ASAN_OPTIONS=verify_asan_link_order=0", build_path("bin/wick")});
    arguments.push_back(profile_);
    return output_of(arguments);
  };
  EXPECT_THAT(without_libelf({"annotate", "work"}), HasSubstr("INSTRUCTION"));
  EXPECT_THAT(without_libelf({"archive", "-o", "all.zip"}), HasSubstr("binary "));
  without_libelf({"report", "-o", "r.html"});
}

// As the kernel judges it, for a user without an account.
bool can_open(const std::string& path) {
  bool opened = false;
  std::thread([&] {
    ::syscall(SYS_setgroups, 0, nullptr);
    ::setfsgid(kUser);
    ::setfsuid(kUser);
    opened = open_file(path).has_value();
  }).join();
  return opened;
}

TEST_F(Rights, AreJudgedAsTheKernelDoes) {
  std::mt19937 random(17);  // NOLINT(cert-msc*)
  fs::create_directories(folder_ / "a/b");
  const std::string file = folder_.write("a/b/c", "text");
  fs::create_symlink("../a/b", folder_ / "home/near");
  fs::create_symlink(file, folder_ / "far");
  int allowed = 0;
  for (int round = 0; round < 200; ++round) {
    for (const char* const name : {"a", "a/b", "a/b/c", "home"}) {
      const auto bits = [&] { return static_cast<uint16_t>(random() % 8 | random() % 64 / 8); };
      const struct {
        posix_acl_xattr_header header;
        std::array<posix_acl_xattr_entry, 5> entries;
      } acl{{POSIX_ACL_XATTR_VERSION},
            {{{ACL_USER_OBJ, bits(), 0},
              {ACL_USER, bits(), random() % 2 == 0 ? kUser : kUser + 1},
              {ACL_GROUP_OBJ, bits(), 0},
              {ACL_MASK, bits(), 0},
              {ACL_OTHER, bits(), 0}}}};
      const std::string path = folder_ / name;
      ::removexattr(path.c_str(), "system.posix_acl_access");
      ASSERT_EQ(::chown(path.c_str(), random() % 4 == 0 ? kUser : 0, 0), 0);
      if (random() % 2 == 0 || ::setxattr(path.c_str(), "system.posix_acl_access", &acl, sizeof(acl), 0) != 0)
        fs::permissions(path, fs::perms(bits() << 6 | bits() << 3 | bits()));
    }
    for (const char* const name : {"a/b/c", "a/./b/../b//c", "home/near/c", "far"}) {
      const bool expected = can_open(folder_ / name);
      ASSERT_EQ(!locate_for({kUser}, folder_ / name).value().refusal, expected) << round << ": " << name;
      allowed += expected ? 1 : 0;
    }
  }
  EXPECT_THAT(allowed, AllOf(testing::Gt(80), testing::Lt(720)));
}

}  // namespace
}  // namespace wick::test
