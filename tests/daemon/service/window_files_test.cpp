#include "daemon/service/window_files.h"

#include <array>

#include "profile/pprof/pprof.h"
#include "tests/daemon/made_up/profile_text.h"
#include "tests/profile/store_fixture.h"

namespace wick::test {
namespace {

// By cachestat(2), which libc does not know yet. Nothing before Linux 6.5.
std::optional<uint64_t> unwritten_pages(const std::string& path) {
  constexpr long kCachestat = 451;
  const std::array<uint64_t, 2> whole_file{};
  std::array<uint64_t, 5> pages{};  // Cached, dirty, being written, and two kinds of evicted.
  if (::syscall(kCachestat, open_file(path).value().get(), &whole_file, &pages, 0) != 0) return std::nullopt;
  return pages[1] + pages[2];
}

TEST(WindowFiles, TheJournalReachesTheDiskLongBeforeTheKernelWouldWriteIt) {
  const TempDir folder;
  if (unwritten_pages(folder.write("plain", "text")).value_or(0) == 0)
    GTEST_SKIP() << "this kernel or file system shows no dirty pages";
  Store store = Store::open(folder / "store").value();
  WindowFiles files(store, folder / "store");
  ASSERT_OK(files.update(Sketch().add("f", {1}).profile(), 1));
  EXPECT_TRUE(eventually([&] { return unwritten_pages(folder / "store/1000000000000.journal") == 0; },
                         std::chrono::seconds(20)));
}

// A store with one window, from 1000 to 1060, and the journal of a later one.
class Recovery : public testing::Test {
 protected:
  static constexpr const char* kIdle = "libc.so.6!start_thread;main;loop;[kernel]!ep_poll";
  static constexpr const char* kHang = "libc.so.6!start_thread;main;loop;handle;libc.so.6!poll";

  static void add(Sketch& sketch, const char* stack, int64_t from, int64_t end, const std::string& labels) {
    sketch.add(stack, {(end - from) * 1'000'000'000},
               fmt::format("pid=7 wait=poll stall=blocked ms={}000-{}000 {}", from, end, labels));
  }

  // Returns the seconds in which thread 7 was parked, and those in which it was not.
  std::pair<int64_t, int64_t> recover(const std::string& previous, Sketch& open, size_t memory = 32 << 20) {
    const TempDir folder;
    Store store = Store::open(folder / "store").value();
    EXPECT_TRUE(store.add(at(1000), std::chrono::seconds(60), previous));
    EXPECT_TRUE(WindowFiles(store, folder / "store").update(open.profile(), 1));
    EXPECT_TRUE(WindowFiles(store, folder / "store").recover(memory).empty());
    const std::string name = store.list().value().at(1).name;
    const Profile stored =
        decode_pprof(read_file(folder / ("store/profiles/" + name), 1 << 20).value()).value();
    const auto seconds = [&](const char* verdict) {
      return total(stored, "blocked", {verdict, "tid=7"}) / 1'000'000'000;
    };
    return {seconds("parked=yes"), seconds("parked=no")};
  }

  std::string calm_loop() {
    add(previous_, kIdle, 1000, 1030, "tid=7 parked=yes");
    add(previous_, kIdle, 1031, 1059, "tid=7 parked=yes");
    return encode_pprof(previous_.profile());
  }

  const std::pair<int64_t, int64_t> parked_{9, 0};
  const std::pair<int64_t, int64_t> real_{0, 9};
  Sketch previous_{{"blocked"}, 1000};
  Sketch open_{{"blocked"}, 1060, 9};
};

TEST_F(Recovery, TheWindowBeforeShowsThatAPollIsAHang) {
  add(open_, kHang, 1060, 1069, "tid=7 ongoing=yes");
  EXPECT_EQ(recover(calm_loop(), open_), real_);
}

TEST_F(Recovery, AnIdleWaitIsParked) {
  add(open_, kIdle, 1060, 1069, "tid=7 ongoing=yes");
  EXPECT_EQ(recover(calm_loop(), open_), parked_);
}

TEST_F(Recovery, AHangThatFilledTheWindowBeforeStaysReal) {
  add(previous_, kHang, 1000, 1060, "tid=7 ongoing=yes began_us=900000000 parked=no");
  add(open_, kHang, 1060, 1069, "tid=7 ongoing=yes began_us=900000000");
  EXPECT_EQ(recover(encode_pprof(previous_.profile()), open_), real_);
}

TEST_F(Recovery, AWindowThatIsDamagedTooLargeOrNotJustBeforeIsPassedOver) {
  const std::string calm = calm_loop();
  add(open_, kHang, 1060, 1069, "tid=7 ongoing=yes");
  EXPECT_EQ(recover(calm.substr(0, calm.size() - 4), open_), parked_);
  EXPECT_EQ(recover(calm, open_, 100), parked_);
  Sketch later({"blocked"}, 1100, 9);
  add(later, kHang, 1100, 1109, "tid=7 ongoing=yes");
  EXPECT_EQ(recover(calm, later), parked_);
}

}  // namespace
}  // namespace wick::test
