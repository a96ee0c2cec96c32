#include "profile/store/journal.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "profile/pprof/pprof.h"
#include "tests/profile/sketch.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;

class JournalFile : public testing::Test {
 protected:
  // Adds to an old row and to the header, and makes a new row.
  void grow(int second) {
    sketch_.add("main;steady", {5, 1}, "comm=app")
        .add(fmt::format("main;lib{0}!f{0}:7>g", second), {second, 1},
             fmt::format("comm=p{0} time=100{0}", second));
    profile().duration = second * 1s;
    profile().metadata.lost["names"] = 2 * second;
    profile().metadata.episodes = {{EpisodeKind::kPause, at(1000), second * 1s}};
    ASSERT_OK(journal_.update(profile(), 1));
  }

  Profile& profile() { return sketch_.profile(); }
  [[nodiscard]] std::string bytes() const { return read_file(path_, SIZE_MAX).value(); }

  static void expect_same(const Result<Profile>& read, const Profile& written) {
    ASSERT_OK(read);
    EXPECT_EQ(describe(*read, true), describe(written, true));
    EXPECT_EQ(read->start, written.start);
    EXPECT_EQ(read->duration, written.duration);
    EXPECT_TRUE(read->metadata == written.metadata);
  }

  TempDir folder_;
  std::string path_ = folder_ / "1000000000000.journal";
  Sketch sketch_{{"cpu", "samples"}};
  Journal journal_{folder_.path()};
};

TEST_F(JournalFile, CutAnywhereItGivesTheWindowAsOfItsLastWholeUpdate) {
  std::map<size_t, Profile> by_size;
  for (int second = 1; second <= 3; ++second) {
    grow(second);
    by_size[bytes().size()] = profile();
  }
  const std::string whole = bytes();
  for (size_t size = 0; size <= whole.size(); ++size) {
    const Result<Profile> read = decode_journal(whole.substr(0, size));
    if (size < by_size.begin()->first) {
      EXPECT_FALSE(read) << size;
    } else {
      expect_same(read, std::prev(by_size.upper_bound(size))->second);
    }
  }
  expect_same(decode_journal(whole + std::string(4096, '\0')), profile());  // As a power cut can leave it.
}

TEST_F(JournalFile, AnyOneFlippedBitLosesNothing) {
  for (int second = 1; second <= 3; ++second) grow(second);
  const std::string whole = bytes();
  // Every byte, and each of the eight places in turn.
  for (size_t bit = 0; bit < whole.size() * 8; bit += 7) {
    std::string flipped = whole;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    SCOPED_TRACE(bit);
    expect_same(decode_journal(flipped), profile());
  }
}

TEST_F(JournalFile, AnUpdateWithWorseDamageIsAGapAndALossAndTheLaterOnesAreKept) {
  std::vector<size_t> ends;
  for (int second = 1; second <= 5; ++second) {
    if (second == 2 || second == 4) sketch_.add("main;early", {100, 1}, "comm=late");
    grow(second);
    ends.push_back(bytes().size());
  }
  const auto damaged_at = [&](size_t offset) { return bytes().replace(offset, 16, 16, '\0'); };
  const Result<Profile> read = decode_journal(damaged_at(ends[0] + 30));
  ASSERT_OK(read);
  Sketch rest({"cpu", "samples"});
  rest.add("main;steady", {20, 4}, "comm=app").add("main;[damaged]", {100, 1}, "comm=[damaged]");
  for (const int second : {1, 3, 4, 5}) {
    rest.add(fmt::format("main;lib{0}!f{0}:7>g", second), {second, 1},
             fmt::format("comm=p{0} time=100{0}", second));
  }
  EXPECT_EQ(describe(*read), describe(rest.profile()));
  EXPECT_EQ(read->duration, 5s);
  EXPECT_EQ(read->metadata.lost.at("journal"), 1);
  EXPECT_THAT(read->metadata.episodes, testing::Contains(Episode{EpisodeKind::kGap, at(1001), 1s}));

  EXPECT_EQ(decode_journal(damaged_at(ends[4] - 12) + "x").value().metadata.lost.at("journal"), 1);
  EXPECT_EQ(decode_journal(damaged_at(30)).error().message, "its start is damaged");
}

// Left by a daemon whose members had no check for flipped bits. Its eleven updates took 6.6 s.
TEST(OldJournal, OpensWholeAndAFlippedBitCostsOneUpdate) {
  std::string bytes =
      read_file(source_path("tests/format_1/data/without_bit_checks.journal"), SIZE_MAX).value();
  const Profile whole = decode_journal(bytes).value();
  EXPECT_EQ(describe(whole, true), describe(decode_pprof(bytes).value(), true));
  EXPECT_EQ(whole.duration, 6'594'724'845ns);
  EXPECT_FALSE(whole.metadata.lost.contains("journal"));

  bytes[1000] ^= 4;  // In the sixth.
  const Profile damaged = decode_journal(bytes).value();
  EXPECT_EQ(damaged.duration, whole.duration);
  EXPECT_EQ(damaged.metadata.lost.at("journal"), 1);
  const auto samples_from = [](const Profile& profile, int64_t second) {
    return std::ranges::count_if(profile.samples,
                                 [&](const Sample& sample) { return sample.time >= unix_second(second); });
  };
  const int64_t later = whole.start.time_since_epoch() / 1s + 4;
  EXPECT_GT(samples_from(whole, later), 0);
  EXPECT_EQ(samples_from(damaged, later), samples_from(whole, later));
}

TEST_F(JournalFile, AnUpdateHoldsOnlyWhatIsNew) {
  for (int i = 0; i < 500; ++i) sketch_.add(fmt::format("main;old{}", i), {i + 1, 1});
  grow(1);
  const size_t first = bytes().size();
  grow(2);
  EXPECT_LT(bytes().size() - first, first / 10);
}

TEST_F(JournalFile, GoPprofReadsIt) {
  for (int second = 1; second <= 3; ++second) grow(second);
  const Outcome top = run({"go", "tool", "pprof", "-symbolize=none", "-top", "-unit=ns", path_});
  EXPECT_THAT(top.out,
              testing::AllOf(testing::HasSubstr("of 21ns total"), testing::HasSubstr("Duration: 3s")))
      << top.err;
}

TEST_F(JournalFile, ANewColumnOrRevisionReplacesIt) {
  grow(1);
  add_column(profile(), {"blocked", "nanoseconds"});
  ASSERT_OK(journal_.update(profile(), 1));
  expect_same(decode_journal(bytes()), profile());

  Sketch other;
  ASSERT_OK(journal_.update(other.add("other", {3}).profile(), 2));
  expect_same(decode_journal(bytes()), other.profile());
}

TEST_F(JournalFile, ItsDeletionIsNoticedAndTheNextUpdateWritesItWhole) {
  grow(1);
  std::filesystem::remove(path_);
  EXPECT_EQ(journal_.update(profile(), 1).error().code, ENOENT);
  grow(2);
  expect_same(decode_journal(bytes()), profile());
}

TEST_F(JournalFile, OnlyJournalsOfOtherRunsAreFoundAndOnlyItsOwnLeftoversRemoved) {
  grow(1);
  const std::string older = folder_.write("5.journal", "");
  const std::string leftover = folder_.write("6.journal.incomplete", "");
  const std::string foreign = folder_.write("system.journal.incomplete", "");
  folder_.write("system.journal", "");
  EXPECT_THAT(journal_.find_others(), testing::ElementsAre(older));
  EXPECT_FALSE(std::filesystem::exists(leftover));
  EXPECT_TRUE(std::filesystem::exists(foreign));
  journal_.discard();
  EXPECT_FALSE(std::filesystem::exists(path_));
}

}  // namespace
}  // namespace wick::test
