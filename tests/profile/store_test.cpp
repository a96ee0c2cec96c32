#include "profile/store/store.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "profile/store/compactor.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr WallTime kNewYear(1767225600s);
constexpr auto kForever = std::chrono::seconds::max();

class StoreTest : public testing::Test {
 protected:
  // One profile a minute.
  static void fill(Store& store, int count, size_t bytes) {
    for (int i = 0; i < count; ++i) {
      const auto added = store.add(kNewYear + i * 1min, 1min, std::string(bytes, 'x'));
      ASSERT_OK(added);
    }
  }

  static std::vector<int64_t> minutes(const Store& store) {
    std::vector<int64_t> result;
    const auto profiles = store.list();
    for (const StoredProfile& profile : profiles.value()) result.push_back((profile.start - kNewYear) / 1min);
    return result;
  }

  // These files are not profiles, so none can be merged. Returns how many were deleted.
  static size_t trim(Store& store, uint64_t max_size, std::chrono::seconds max_age, WallTime now) {
    const size_t before = store.list().value().size();
    ProtectedStore protected_store(store);
    EXPECT_TRUE(Compactor(protected_store, {}).run({max_size, max_age}, now, now));
    return before - store.list().value().size();
  }

  TempDir folder_;
  std::string directory_ = folder_ / "lib/wick";
  std::optional<Store> store_ = Store::open(directory_).value();
};

TEST_F(StoreTest, ListsAndOpensWhatWasAddedOldestFirst) {
  const StoredProfile late = store_->add(kNewYear + 1h + 5ns, 60s + 7ns, "late").value();
  const StoredProfile early = store_->add(kNewYear, 1500ms, "early").value();
  EXPECT_EQ(late.name, "20260101T010000.000000005Z-60.000000007s.pb.gz");
  EXPECT_THAT(store_->list().value(), ElementsAre(early, late));
  EXPECT_EQ(read_all(store_->open_profile(late.name).value().get(), 100).value(), "late");
}

TEST(ProfileName, IsReadBackAndNothingElseIsTaken) {
  StoredProfile merged{
      .start = kNewYear + 5ns, .duration = 1h, .detail = 60s, .merges = 2, .sources_crc = 0xabc};
  merged.name = "20260101T000000.000000005Z-3600.000000000s-by60s-m2-00000abc.pb.gz";
  EXPECT_EQ(profile_name(merged), merged.name);
  EXPECT_EQ(parse_profile_name(merged.name), merged);
  for (const char* name :
       {"20260230T000000.000000000Z-1.000000000s.pb.gz", "20260101T000000.5Z-1.000000000s.pb.gz",
        "19691231T235959.000000000Z-1.000000000s.pb.gz",
        "20260101T000000.000000000Z-9223372036.000000000s.pb.gz",
        "20260101T000000.000000000Z-1.000000000s-by60s-m0-00000abc.pb.gz",
        "20260101T000000.000000000Z-1.000000000s-by60s-m1.pb.gz",
        "20260101T000000.000000000Z-1.000000000s.pb.gz.bak"}) {
    EXPECT_EQ(parse_profile_name(name), std::nullopt) << name;
  }
}

TEST_F(StoreTest, KeepsOthersOutWhateverTheUmask) {
  const mode_t old = ::umask(0);
  const std::string name = Store::open(folder_ / "new").value().add(kNewYear, 1s, "x").value().name;
  ::umask(old);
  EXPECT_EQ(fs::status(folder_ / "new").permissions(), fs::perms(0750));
  EXPECT_EQ(fs::status(folder_ / "new/profiles").permissions(), fs::perms(0750));
  EXPECT_EQ(fs::status(folder_ / "new/profiles/" + name).permissions(), fs::perms(0640));
}

TEST_F(StoreTest, ASecondInstanceIsToldWhoHoldsTheFolder) {
  const Result<Store> second = Store::open(directory_);
  ASSERT_FALSE(second);
  EXPECT_THAT(second.error().message, HasSubstr("pid " + std::to_string(::getpid()) + ")"));
  EXPECT_THAT(second.error().fix, HasSubstr("storage.directory"));
  store_.reset();
  EXPECT_TRUE(Store::open(directory_));
}

TEST_F(StoreTest, AFileInThePlaceOfTheFolderIsAnErrorWithAFix) {
  const Result<Store> store = Store::open(folder_.write("file", ""));
  ASSERT_FALSE(store);
  EXPECT_THAT(store.error().fix, HasSubstr("storage.directory"));
}

TEST_F(StoreTest, NeverOverwrites) {
  const std::string name = store_->add(kNewYear, 1s, "first").value().name;
  EXPECT_EQ(store_->add(kNewYear, 1s, "second").error().code, EEXIST);
  EXPECT_EQ(read_file(directory_ + "/profiles/" + name, 100).value(), "first");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory_ + "/profiles"), {}), 1);
}

TEST_F(StoreTest, OpeningRemovesAnInterruptedWrite) {
  store_.reset();
  const std::string leftover = folder_.write("lib/wick/profiles/.incomplete", "half");
  ASSERT_TRUE(Store::open(directory_));
  EXPECT_FALSE(fs::exists(leftover));
}

TEST_F(StoreTest, ADeletedFolderIsMadeAndLockedAgain) {
  fill(*store_, 2, 1);
  fs::remove_all(directory_);
  EXPECT_THAT(minutes(*store_), ElementsAre());
  fill(*store_, 1, 1);
  EXPECT_THAT(minutes(*store_), ElementsAre(0));
  EXPECT_FALSE(Store::open(directory_));
}

TEST_F(StoreTest, OpensOnlyItsOwnNames) {
  const std::string own = profile_name(kNewYear, 1s);
  folder_.write("lib/wick/profiles/mine.pb.gz", "x");
  for (const std::string& name :
       std::vector<std::string>{"../lock", "mine.pb.gz", "", "./" + own, " " + own, own + '\0'}) {
    EXPECT_EQ(store_->open_profile(name).error().code, EINVAL) << name;
  }
  EXPECT_EQ(store_->open_profile(own).error().code, ENOENT);
  fs::create_symlink("mine.pb.gz", directory_ + "/profiles/" + own);
  EXPECT_FALSE(store_->open_profile(own));
  EXPECT_THAT(minutes(*store_), ElementsAre());
}

TEST_F(StoreTest, TrimsTheOldestToTheSizeButKeepsTheNewestAndOtherFiles) {
  const std::string other = folder_.write("lib/wick/profiles/20200101-mine.pb.gz", std::string(1000, 'x'));
  fill(*store_, 5, 100);
  EXPECT_EQ(trim(*store_, 300, kForever, kNewYear + 1h), 2);
  EXPECT_THAT(minutes(*store_), ElementsAre(2, 3, 4));
  EXPECT_EQ(trim(*store_, 1, kForever, kNewYear + 1h), 2);
  EXPECT_THAT(minutes(*store_), ElementsAre(4));
  EXPECT_TRUE(fs::exists(other));
}

TEST_F(StoreTest, TrimsByTheAgeOfAProfilesEnd) {
  fill(*store_, 5, 100);
  EXPECT_EQ(trim(*store_, UINT64_MAX, 2min, kNewYear + 5min), 2);
  EXPECT_THAT(minutes(*store_), ElementsAre(2, 3, 4));
  EXPECT_EQ(trim(*store_, UINT64_MAX, 2min, kNewYear + 1h), 3);
}

TEST_F(StoreTest, AReaderSeesOnlyCompleteFilesWhileTheyComeAndGo) {
  constexpr size_t kSize = 200000;
  fill(*store_, 1, kSize);
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int i = 1; i < 30; ++i) {
      EXPECT_TRUE(store_->add(kNewYear + i * 1min, 1min, std::string(kSize, 'x')));
      trim(*store_, 3 * kSize, kForever, kNewYear + 1h);
    }
    done = true;
  });
  while (!done) {
    const auto profiles = store_->list();
    for (const StoredProfile& profile : profiles.value()) ASSERT_EQ(profile.bytes, kSize);
  }
}

}  // namespace
}  // namespace wick::test
