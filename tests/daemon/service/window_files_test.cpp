#include "daemon/service/window_files.h"

#include <array>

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

}  // namespace
}  // namespace wick::test
