// What only the daemon and the pusher read of data/. commands.test.js says how it was made.
#include "profile/store/store.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <numeric>

#include "cli/push/cursor.h"
#include "cli/push/parts.h"
#include "profile/metric.h"
#include "profile/store/journal.h"
#include "profile/store/kept_ranges.h"
#include "profile/store/profile_folder.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

class ReleasedStore : public testing::Test {
 protected:
  ReleasedStore() {
    std::filesystem::copy(source_path("tests/format_1/data"), copy_.path(),
                          std::filesystem::copy_options::recursive);
    files_ = Store::open(directory_).value().list().value();
  }

  TempDir copy_;
  std::string directory_ = copy_ / "store";
  std::string profiles_ = directory_ + "/profiles";
  std::vector<StoredProfile> files_;
};

TEST_F(ReleasedStore, HasItsMergedFileAndItsKeptRange) {
  ASSERT_EQ(files_.size(), 6);
  EXPECT_EQ(files_[0].detail, 1min);
  EXPECT_EQ(read_sources(files_[0], profiles_).value().size(), 3);
  const KeptRanges kept = load_kept_ranges(directory_).value();
  EXPECT_EQ(kept, (KeptRanges{{1, unix_second(1798727408), unix_second(1798727410), "slow checkout"}}));
  for (size_t i = 0; i < files_.size(); ++i) EXPECT_EQ(is_kept(kept, files_[i]), i == 3) << i;
}

TEST_F(ReleasedStore, ItsJournalIsFoundAndRecovered) {
  const std::vector<std::string> journals = Journal(directory_).find_others();
  ASSERT_EQ(journals.size(), 1);
  const Profile open = decode_journal(read_file(journals[0], SIZE_MAX).value()).value();
  EXPECT_EQ(open.start, WallTime(1798727424480799780ns));
  const std::vector<int64_t> weights = Metric("wall").weigh(open).value();
  EXPECT_EQ(std::reduce(weights.begin(), weights.end()), 9434734691);
}

TEST_F(ReleasedStore, ItsCursorNamesTheWindowsAndThePartThatWerePushed) {
  const PushCursor cursor = PushCursor::open(copy_ / "push", "parca").value();
  for (size_t i = 0; i < files_.size(); ++i) {
    const Sources windows = read_sources(files_[i], profiles_).value();
    for (const uint64_t window : windows) EXPECT_EQ(cursor.find(window).has_value(), i < 2) << i;
  }
  EXPECT_EQ(cursor.parts_of(stable_hash(files_[2].name)).size(), 1);
}

}  // namespace
}  // namespace wick::test
