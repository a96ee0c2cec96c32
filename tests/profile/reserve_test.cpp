// A store on a small disk that another program fills.
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <thread>

#include "tests/profile/store_fixture.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

class Reserve : public testing::Test, public StoreFixture {
 protected:
  static constexpr size_t kFileBytes = 8 << 10;
  static constexpr int64_t kNow = kNewYear + 3 * kDay;

  void SetUp() override { WICK_NEEDS_ROOT(); }

  // On a thread of its own, whose private mounts end with it.
  void on_small_disk(const std::function<void()>& test) {
    std::jthread([&] {
      ASSERT_EQ(::unshare(CLONE_NEWNS), 0);
      ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
      ASSERT_EQ(::mount("tmpfs", store_folder_.path().c_str(), "tmpfs", 0, "size=8m"), 0);
      store_ = Store::open(store_folder_.path()).value();
      test();
    }).join();
  }

  void fill_disk(size_t free_percent) {
    struct statvfs disk{};
    ASSERT_EQ(::statvfs(profiles_.c_str(), &disk), 0);
    const size_t blocks = disk.f_bavail - disk.f_blocks * free_percent / 100;
    store_folder_.write("filler", std::string(blocks * disk.f_frsize, 'x'));
  }

  // These are not profiles, so none can be merged.
  void add_files(int64_t start, int count, size_t bytes = kFileBytes) {
    for (int i = 0; i < count; ++i)
      ASSERT_TRUE(store_->add(at(start + i * 60), 60s, std::string(bytes, 'x')));
  }

  void compact(int64_t time = kNow) { std::ignore = compactor_.run({}, at(time), at(time)); }

  [[nodiscard]] size_t count_before(int64_t time) const {
    return std::ranges::count_if(list(), [time](const StoredProfile& p) { return p.start < at(time); });
  }

  ProtectedStore kept_{*store_};
  Compactor compactor_{kept_, {}};
};

TEST_F(Reserve, TheStoreDeletesNoMoreThanItWritesAndNeverItsNewestDay) {
  on_small_disk([&] {
    add_files(kNewYear, 4);
    add_files(kNow - kDay + kHour, 4);
    compact();
    fill_disk(3);
    compact();
    EXPECT_EQ(list().size(), 8);

    add_files(kNow - 600, 1, kFileBytes / 2);
    compact();
    EXPECT_EQ(count_before(kNow - kDay), 4);
    add_files(kNow - 540, 2);
    compact();
    EXPECT_EQ(count_before(kNow - kDay), 2);
    EXPECT_EQ(list().front().start, at(kNewYear + 120));

    add_files(kNow - 420, 6);
    compact();
    EXPECT_EQ(count_before(kNow - kDay), 0);
    EXPECT_EQ(list().size(), 4 + 9);
  });
}

TEST_F(Reserve, AFullDiskCostsNoFileEvenAfterARestartAndRoomEndsTheDeleting) {
  on_small_disk([&] {
    add_files(kNewYear, 4);
    fill_disk(0);
    EXPECT_EQ(store_->add(at(kNow - 120), 60s, "x").error().code, ENOSPC);
    compact();
    EXPECT_EQ(std::distance(fs::directory_iterator(profiles_), {}), 4);

    fs::remove(store_folder_ / "filler");
    add_files(kNow - 120, 2);
    compact();
    fill_disk(3);
    compact();
    EXPECT_EQ(list().size(), 6);
  });
}

TEST_F(Reserve, OldFilesAreMergedBeforeAnyIsDeletedButOnlyAsTheStoreGrows) {
  on_small_disk([&] {
    for (int i = 0; i < 6; ++i) fill(kNewYear + i * kHour, 5, 60, 20);
    fill(kNow - kHour, 5, 60, 20);
    compact();
    const std::vector<StoredProfile> before = list();
    const uint64_t size = compactor_.counts().stored_bytes;
    fill_disk(3);
    compact();
    EXPECT_EQ(list(), before);

    fill(kNow - 600, 1, 60, 150);
    compact();
    for (const StoredProfile& profile : list())
      EXPECT_EQ(profile.detail, profile.start < at(kNow - kDay) ? 1h : 1s);
    EXPECT_GE(compactor_.counts().stored_bytes, size);
    EXPECT_LT(compactor_.counts().stored_bytes, size + before[0].bytes);
  });
}

TEST_F(Reserve, AKeptRangeIsRecordedIntoItForADayAndNoLonger) {
  on_small_disk([&] {
    add_files(kNow - 600, 1);
    ASSERT_TRUE(kept_.keep(at(kNewYear), at(kNow + 9 * kDay), ""));
    compact();
    fill_disk(3);
    for (const int64_t start : {kNow, kNow + kHour, kNow + kDay + 120}) {
      add_files(start, 1);
      compact(start + 60);
    }
    EXPECT_THAT(store_->add(at(kNow + 2 * kDay), 1s, "x").error().fix, HasSubstr("wick keep --list"));
    ASSERT_TRUE(kept_.release(1));
    compact(kNow + 2 * kDay);
    EXPECT_TRUE(store_->add(at(kNow + 2 * kDay), 1s, "x"));
  });
}

}  // namespace
}  // namespace wick::test
