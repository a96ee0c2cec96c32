#include "summaries/keeper.h"

#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/daemon/made_up/must.h"
#include "tests/profile/sketch.h"
#include "tests/summaries/made_up_history.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::IsEmpty;

class Keeping : public testing::Test {
 protected:
  // As if the daemon had just stored the last of these.
  SummaryCounts run(std::vector<StoredProfile> files, const SummaryKeeper::Options& options = {}) {
    must(keeper_.run(files, options, files.empty() ? WallTime() : files.back().end()));
    return keeper_.counts();
  }

  [[nodiscard]] json top() const { return answer({history_.folder()}, "top", {{"metric", "wall"}}); }

  MadeUpHistory history_{5, 8};
  std::vector<StoredProfile> files_ = history_.files();
  std::string folder_ = history_.folder() + "/.summaries";
  int steps_ = 0;
  SummaryKeeper keeper_{history_.folder(), {.may_write = [this] { return ++steps_ > 0; }}};
};

TEST_F(Keeping, AsWindowsComeFewAreLackingAndSummariesStayFew) {
  const json expected = top();
  uint64_t made = 0;
  for (auto end = files_.begin() + 1; end <= files_.end(); ++end) {
    const SummaryCounts counts = run({files_.begin(), end});
    made += counts.made;
    EXPECT_LE(counts.lacking, 8);
    EXPECT_LE(counts.summaries, 16);
  }
  EXPECT_EQ(made + keeper_.counts().lacking, files_.size());
  EXPECT_EQ(top(), expected);
  steps_ = 0;
  run(files_);
  EXPECT_EQ(steps_, 0);
}

TEST_F(Keeping, ADayThatNoLongerChangesBecomesOneSummaryForEachSetOfCounters) {
  must(keeper_.run(files_, {}, std::chrono::system_clock::now() + 2h));
  EXPECT_EQ(keeper_.counts().lacking, 0);
  EXPECT_EQ(history_.summaries().size(), 3);
}

TEST_F(Keeping, TheNewestDayComesFirstAndWorkThatIsPutOffGoesOnLater) {
  SummaryKeeper slow(history_.folder(), {.may_write = [this] { return ++steps_ <= 2; }});
  must(slow.run(files_, {}, files_.back().end()));
  ASSERT_EQ(history_.summaries().size(), 1);
  EXPECT_EQ(list_summaries(history_.folder())[0].day(), at(MadeUpHistory::kStart + 5 * 3600L));
  steps_ = -1000;
  must(slow.run(files_, {}, files_.back().end() + 1h));
  EXPECT_EQ(slow.counts().lacking, 0);
}

TEST_F(Keeping, TheNamesOfADeletedFileDoNotOutliveItForLong) {
  const auto count_names = [this] {
    size_t files = 0;
    for (const StoredSummary& summary : list_summaries(history_.folder()))
      files +=
          must(read_head(summary_in_file(must(open_summary(history_.folder(), summary.name))))).files.size();
    return files;
  };
  history_.summarize();
  const WallTime now = std::chrono::system_clock::now();
  const std::span rest = std::span(files_).first(files_.size() - 1);
  must(keeper_.run(rest, {}, now));
  EXPECT_EQ(count_names(), files_.size());
  must(keeper_.run(rest, {}, now + 7h));
  EXPECT_EQ(count_names(), rest.size());
  must(keeper_.run(rest.first(rest.size() - 1), {.finishes = true}, now));
  EXPECT_EQ(count_names(), rest.size() - 1);
  must(keeper_.run(rest.first(rest.size() - 2), {.has_room = false}, now + 7h));
  EXPECT_LE(count_names(), rest.size() - 2);
  must(keeper_.run({}, {}, now));
  EXPECT_THAT(history_.summaries(), IsEmpty());
}

TEST_F(Keeping, TheOldestDaysGoWithoutWhereRoomIsShortAndAreNotMadeAgain) {
  const uint64_t all = history_.summarize().bytes;
  const SummaryCounts counts = run(files_, {.max_bytes = all - 1});
  EXPECT_LT(counts.bytes, all);
  EXPECT_GT(counts.lacking, 0);
  ASSERT_EQ(history_.summaries().size(), 1);
  EXPECT_EQ(list_summaries(history_.folder())[0].day(), at(MadeUpHistory::kStart + 5 * 3600L));
  EXPECT_EQ(run(files_, {.max_bytes = all - 1}).made, 0);
  EXPECT_EQ(run(files_, {.max_bytes = 2 * all}).lacking, 0);
}

TEST_F(Keeping, ASummaryIsNoMoreReadableThanAnyOfItsFiles) {
  for (const StoredProfile& file : files_)
    fs::permissions(history_.folder() + "/" + file.name, fs::perms(0644));
  fs::permissions(history_.folder() + "/" + files_.back().name, fs::perms(0600));
  history_.summarize();
  std::vector<fs::perms> modes;
  for (const std::string& path : history_.summaries()) modes.push_back(fs::status(path).permissions());
  EXPECT_THAT(modes, ElementsAre(fs::perms(0644), fs::perms(0644), fs::perms(0600)));

  fs::permissions(history_.folder() + "/" + files_.front().name, fs::perms(0640));
  history_.summarize();
  EXPECT_EQ(fs::status(history_.summaries()[0]).permissions(), fs::perms(0640));
}

TEST_F(Keeping, NoOwnerOfSomeOfItsFilesGetsASummary) {
  WICK_NEEDS_ROOT();
  constexpr uid_t kNobody = 65534;
  ASSERT_EQ(::chown((history_.folder() + "/" + files_.front().name).c_str(), kNobody, kNobody), 0);
  history_.summarize();
  struct stat summary{};
  ASSERT_EQ(::stat(history_.summaries()[0].c_str(), &summary), 0);
  EXPECT_EQ(summary.st_uid, 0);
}

TEST_F(Keeping, AFileThatCannotBeReadHoldsUpNoOtherAndIndexTriesItAgain) {
  const uint64_t traces = history_.summarize().unsuited;
  history_.delete_summaries();
  const std::string path = history_.folder() + "/" + files_[0].name;
  fs::rename(path, path + ".away");
  fs::create_directory(path);
  must(keeper_.run(files_, {}, files_.back().end() + 1h));
  EXPECT_EQ(keeper_.counts().lacking, 0);
  fs::remove(path);
  fs::rename(path + ".away", path);
  const SummaryCounts counts = history_.summarize();
  EXPECT_EQ(counts.made, 1);
  EXPECT_EQ(counts.unsuited, traces);
}

TEST_F(Keeping, ItWritesThroughNoLinkAndDeletesNoOtherFile) {
  const TempDir elsewhere;
  fs::create_directory_symlink(elsewhere.path(), folder_);
  EXPECT_FALSE(keeper_.run(files_, {.finishes = true}, {}));
  EXPECT_TRUE(fs::is_empty(elsewhere.path()));
  fs::remove(folder_);
  fs::create_directory(folder_);
  fs::copy(elsewhere.write("notes.summary", "mine"), folder_);
  history_.summarize();
  EXPECT_TRUE(fs::exists(folder_ + "/notes.summary"));
}

TEST_F(Keeping, ItLeavesAFolderToAnotherKeeperThatIsAtWork) {
  fs::create_directory(folder_);
  const Fd other = must(open_summary_folder(history_.folder()));
  ASSERT_EQ(::flock(other.get(), LOCK_EX), 0);
  EXPECT_EQ(run(files_).made, 0);
}

TEST_F(Keeping, KillingItAtAnyMomentChangesNoAnswerAndTheNextOneTidiesUp) {
  const json expected = top();
  const auto began = std::chrono::steady_clock::now();
  const uint64_t summaries = history_.summarize().summaries;
  const auto whole = std::chrono::steady_clock::now() - began;
  for (int tenth = 0; tenth < 10; ++tenth) {
    history_.delete_summaries();
    const pid_t child = ::fork();
    if (child == 0) {
      history_.summarize();
      ::_exit(0);
    }
    std::this_thread::sleep_for(whole * tenth / 9);
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    EXPECT_EQ(top(), expected);
    history_.summarize();
    EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), summaries);
  }
}

// What a kill between a merge's rename and its deleting leaves, and one during its write.
TEST_F(Keeping, AFileThatIsInTwoSummariesCountsOnce) {
  const json expected = top();
  const TempDir parts;
  for (auto end = files_.begin() + 1; end <= files_.end(); ++end) run({files_.begin(), end});
  fs::copy(folder_, parts.path());
  parts.write("1-2-00000000.summary.incomplete", "half");
  const uint64_t summaries = history_.summarize().summaries;
  fs::copy(parts.path(), folder_, fs::copy_options::skip_existing | fs::copy_options::recursive);
  ASSERT_GT(history_.summaries().size(), summaries);
  EXPECT_EQ(top(), expected);
  EXPECT_EQ(history_.summarize().made, 0);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), summaries);
}

}  // namespace
}  // namespace wick::test
