#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <atomic>
#include <thread>

#include "analysis/query/file_sources.h"
#include "analysis/query/read_plan.h"
#include "profile/store/trusted_clock.h"
#include "tests/profile/store_fixture.h"
#include "tests/support/process.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

TimeRange between(int64_t since, int64_t until) {
  return {std::chrono::sys_seconds(std::chrono::seconds(since)),
          std::chrono::sys_seconds(std::chrono::seconds(until))};
}

class Compaction : public testing::Test, public StoreFixture {
 protected:
  // The newest file is never merged.
  void add_newest(int64_t now) { fill(now - 60, 1); }

  void compact(int64_t now, const StoreLimits& limits = {}) {
    const Result<> outcome = compactor_.run(limits, at(now), at(now));
    ASSERT_OK(outcome);
  }

  [[nodiscard]] std::vector<int64_t> details() const {
    std::vector<int64_t> seconds;
    for (const StoredProfile& profile : list()) seconds.push_back(profile.detail.count());
    return seconds;
  }

  [[nodiscard]] uint64_t size() const {
    uint64_t bytes = 0;
    for (const StoredProfile& profile : list()) bytes += profile.bytes;
    return bytes;
  }

  ProtectedStore kept_{*store_};
  std::vector<std::string> warnings_;
  std::function<void()> during_merge_ = [] {};
  Compactor compactor_{kept_,
                       {.merging = [this](size_t) { during_merge_(); },
                        .warn = [this](const Error& error) { warnings_.push_back(error.message); }}};
};

TEST_F(Compaction, KeepsSecondsForADayMinutesForAWeekAndThenHours) {
  const int64_t now = kNewYear + 10 * kDay;
  for (const int64_t age : {7 * kDay + kHour, 7 * kDay, kDay + kHour, kDay}) fill(now - age, 2);
  add_newest(now);
  compact(now);
  EXPECT_THAT(details(), ElementsAre(3600, 60, 60, 1, 1, 1));
  EXPECT_EQ(totals_of(load_every_file(profiles_)), totals_of(windows_));
  compact(now);
  EXPECT_EQ(compactor_.counts().merges, 3);
}

TEST_F(Compaction, ATriggerKeepsTheMinutesAroundItAcrossARestartUntilItExpires) {
  fill(kNewYear, 20);
  add_newest(kNewYear + kDay);
  ASSERT_OK(ProtectedStore(*store_).add_triggered(at(kNewYear + 600), "OOM kill"));
  compact(kNewYear + 14 * kDay);
  EXPECT_EQ(std::ranges::count(details(), 1), 10 + 1);
  compact(kNewYear + 15 * kDay);
  EXPECT_EQ(std::ranges::count(details(), 1), 1);
  EXPECT_THAT(ProtectedStore(*store_).triggered(), testing::IsEmpty());
  EXPECT_EQ(totals_of(load_every_file(profiles_)), totals_of(windows_));
}

TEST_F(Compaction, TriggersGetATenthOfTheRoomThatAUsersRangesLeaveTheNewestFirst) {
  for (const int64_t hour : {0, 1, 2}) fill(kNewYear + hour * kHour, 10);
  const uint64_t each = size() / 3;
  add_newest(kNewYear + kDay);
  ASSERT_OK(kept_.keep(at(kNewYear), at(kNewYear + 600), "mine"));
  for (const int64_t hour : {1, 2})
    ASSERT_OK(kept_.add_triggered(at(kNewYear + hour * kHour + 300), "pressure"));
  compact(kNewYear + kDay, {.max_size = 23 * each});
  EXPECT_EQ(kept_.triggered().size(), 2U);
  compact(kNewYear + kDay, {.max_size = 20 * each});
  EXPECT_THAT(kept_.triggered(), ElementsAre(testing::Field(&KeptRange::since, at(kNewYear + 2 * kHour))));
  compact(kNewYear + kDay, {.max_size = each});
  EXPECT_THAT(kept_.triggered(), testing::IsEmpty());
  EXPECT_EQ(list().size(), 10U + 1);
}

TEST_F(Compaction, ManyTriggersTakeNoneOfAUsersRanges) {
  for (int64_t i = 0; i < 150; ++i) ASSERT_OK(kept_.add_triggered(at(kNewYear + 600 * i), "pressure"));
  EXPECT_EQ(kept_.triggered().size(), kMaxKeptRanges);
  EXPECT_EQ(kept_.keep(at(kNewYear), at(kNewYear + 1), "mine").value().id, 1U);
}

TEST_F(Compaction, RangesOnItsStepsSeeNoChangeAndAnyNeighbouringRangesAddUp) {
  for (int64_t start = kNewYear + 7; start < kNewYear + 2 * kHour;) {
    const int64_t seconds = 1 + static_cast<int64_t>(random_() % 400);
    fill(start, 1, seconds);
    start += seconds;
  }
  add_newest(kNewYear + kDay);
  for (const auto& [now, step] :
       {std::pair(kNewYear + 2 * kDay, int64_t{60}), {kNewYear + 8 * kDay, kHour}}) {
    compact(now);
    EXPECT_THAT(details(), ElementsAre(step, step, 1));
    const std::vector<Profile> merged = load_every_file(profiles_);
    for (int trial = 0; trial < 30; ++trial) {
      const int64_t cut = kNewYear + static_cast<int64_t>(random_() % (2 * kHour));
      const TimeRange aligned = between(cut / step * step, cut / step * step + step);
      Totals before = totals_of(windows_, aligned);
      // The shares of a wait that crosses several steps are rounded twice. At most two such waits meet a
      // step.
      for (const auto& [column, total] : totals_of(merged, aligned))
        EXPECT_LE(std::abs(total - before[column]), column == "blocked" ? 2 : 0) << column;
      Totals sum = totals_of(merged, between(1, cut));
      for (const Profile& profile : merged) add_totals(sum, profile, between(cut, now));
      EXPECT_EQ(sum, totals_of(windows_));
    }
  }
}

TEST_F(Compaction, NothingSpreadsIntoTheTimeInWhichTheDaemonWasDown) {
  fill(kNewYear, 2);
  fill(kNewYear + 3000, 2);
  add_newest(kNewYear + 8 * kDay);
  compact(kNewYear + 8 * kDay);
  EXPECT_THAT(details(), ElementsAre(3600, 3600, 1));
  EXPECT_EQ(totals_of(load_every_file(profiles_), between(kNewYear + 120, kNewYear + 3000))["cpu"], 0);
}

TEST_F(Compaction, InLittleMemoryResamplesAndKeepsEachMinutesTotalsPausesMarksAndLosses) {
  const Episode pause{EpisodeKind::kPause, at(kNewYear + 10), 5s};
  const Episode mark{EpisodeKind::kMark, at(kNewYear + 70), 0s, "deploy"};
  for (int i = 0; i < 4; ++i) {
    Profile window = random_window(kNewYear + i * 60, 60, random_, 1000);
    window.metadata = {.host = "web", .kernel = i < 2 ? "6.1" : "6.2", .lost = {{"ring_full", 3}}};
    if (i < 2) window.metadata.episodes = {i == 0 ? pause : mark};
    add(window);
  }
  add_newest(kNewYear + 2 * kDay);
  constexpr size_t kMemory = 512 << 10;
  compact(kNewYear + 2 * kDay, {.memory = kMemory});
  const std::vector<Profile> minutes = load_listed(profiles_);
  EXPECT_LT(minutes[0].samples.size(), 1000);
  for (int64_t start = kNewYear; start < kNewYear + 240; start += 60) {
    EXPECT_EQ(totals_of(minutes, between(start, start + 60)),
              totals_of(windows_, between(start, start + 60)));
  }

  compact(kNewYear + 8 * kDay, {.memory = kMemory});
  ASSERT_THAT(details(), ElementsAre(3600, 1));
  EXPECT_LE(list()[0].bytes, kMemory / 8);
  const std::vector<Profile> hours = load_listed(profiles_);
  EXPECT_EQ(totals_of(hours), totals_of(windows_));
  EXPECT_THAT(hours[0].metadata.episodes, testing::IsSupersetOf({pause, mark}));
  EXPECT_EQ(hours[0].metadata.lost.at("ring_full"), 12);
  EXPECT_EQ(hours[0].metadata.kernel, "6.1, 6.2");
}

TEST_F(Compaction, AFileThatNeedsMoreMemoryWaitsForIt) {
  fill(kNewYear, 1, 60, 500);
  add_newest(kNewYear + 2 * kDay);
  compact(kNewYear + 2 * kDay, {.memory = 16 << 10});
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("unpack to more than 4 KiB")));
  compact(kNewYear + 2 * kDay);
  EXPECT_THAT(details(), ElementsAre(60, 1));
}

TEST_F(Compaction, GoPprofReadsAMergedFile) {
  fill(kNewYear, 3);
  const int64_t total = totals_of(windows_)["cpu"];
  add_newest(kNewYear + 2 * kDay);
  compact(kNewYear + 2 * kDay);
  ASSERT_THAT(details(), ElementsAre(60, 1));
  const Outcome top =
      run({"go", "tool", "pprof", "-symbolize=none", "-top", "-unit=ns", profiles_ + "/" + list()[0].name});
  EXPECT_THAT(top.out, HasSubstr(fmt::format("of {}ns total", total))) << top.err;
}

TEST_F(Compaction, ASmallStoreMergesBeforeItDeletesAndStaysWithinItsSize) {
  constexpr uint64_t kMaxSize = 6000;
  int64_t now = kNewYear;
  for (; now < kNewYear + 100; ++now) {
    fill(now, 1, 1);
    compact(now + 1, {kMaxSize});
    ASSERT_LE(size(), kMaxSize);
  }
  EXPECT_EQ(compactor_.counts().deleted_for_room, 0);
  EXPECT_EQ(totals_of(load_every_file(profiles_)), totals_of(windows_));
  EXPECT_EQ(list().end()[-3].detail, 1s);

  const uint64_t merges = compactor_.counts().merges;
  const size_t files = list().size();
  compact(now, {1});
  EXPECT_EQ(compactor_.counts().merges, merges);
  EXPECT_EQ(compactor_.counts().deleted_for_room, files - 1);
}

TEST_F(Compaction, TellsTheStoresSizeBeforeItsFirstMerge) {
  fill(kNewYear, 3);
  add_newest(kNewYear + 2 * kDay);
  const uint64_t before = size();
  during_merge_ = [&] { EXPECT_THAT(compactor_.counts().stored_bytes, testing::AnyOf(before, size())); };
  compact(kNewYear + 2 * kDay);
  EXPECT_EQ(compactor_.counts().merges, 1);
}

TEST_F(Compaction, ADamagedFileIsNamedOnceAndBlocksNoOther) {
  fill(kNewYear, 5);
  add_newest(kNewYear + 2 * kDay);
  const StoredProfile damaged = list()[2];
  fs::resize_file(profiles_ + "/" + damaged.name, damaged.bytes - 3);
  compact(kNewYear + 2 * kDay);
  compact(kNewYear + 2 * kDay);
  EXPECT_THAT(details(), ElementsAre(60, 1, 60, 1));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr(damaged.name)));
  EXPECT_EQ(compactor_.counts().unmergeable, 1);
}

TEST_F(Compaction, AWindowInAMergedFilesTimeCountsUnlessItIsOneOfItsOwn) {
  fill(kNewYear, 5);
  add_newest(kNewYear + 2 * kDay);
  compact(kNewYear + 2 * kDay);
  fill(kNewYear + 90, 1);  // The clock was stepped back.
  ASSERT_TRUE(store_->add(windows_[1].start, windows_[1].duration, encode_pprof(windows_[1])));
  EXPECT_EQ(totals_of(load_listed(profiles_)), totals_of(windows_));
  compact(kNewYear + 8 * kDay);
  EXPECT_THAT(details(), ElementsAre(3600, 1));
  EXPECT_EQ(totals_of(load_every_file(profiles_)), totals_of(windows_));
}

// Runs `work` in a child, and kills that as it enters its `step`th call that changes a file. False if it
// ended first.
bool kill_at(int step, const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    if (::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && ::raise(SIGSTOP) == 0) work();
    ::_exit(0);
  }
  const std::set<uint64_t> changes{SYS_write, SYS_fsync, SYS_fchmod, SYS_renameat2, SYS_unlinkat,
#ifdef SYS_unlink
                                   SYS_unlink
#endif
  };
  for (int status = 0; ::waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
    ::ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
    __ptrace_syscall_info call{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(call), &call);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY && changes.contains(call.entry.nr) && step-- == 0) {
      ::kill(child, SIGKILL);
      return ::waitpid(child, &status, 0) == child;
    }
    ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
  }
  return false;
}

TEST_F(Compaction, ACrashAtAnyStepNeitherLosesNorDoubles) {
  fill(kNewYear, 3);
  add_newest(kNewYear + 2 * kDay);
  int step = 0;
  int halfway = 0;
  for (bool was_killed = true; was_killed; ++step) {
    const TempDir copy;
    fs::copy(profiles_, copy / "profiles");
    was_killed = kill_at(step, [&] {
      Store store = Store::open(copy.path()).value();
      ProtectedStore kept(store);
      for (const int64_t now : {kNewYear + 2 * kDay, kNewYear + 8 * kDay}) {
        std::ignore = Compactor(kept, {}).run({}, at(now), at(now));
      }
    });
    halfway += list_folder(copy / "profiles").value().superseded.empty() ? 0 : 1;
    EXPECT_EQ(totals_of(load_listed(copy / "profiles")), totals_of(windows_)) << step;
    ASSERT_TRUE(Store::open(copy.path()));
    EXPECT_EQ(totals_of(load_every_file(copy / "profiles")), totals_of(windows_)) << step;
  }
  EXPECT_GE(halfway, 6);  // Before each merge's sync of the folder, and before each of four deletions.
}

TEST_F(Compaction, AReaderCountsEachWindowOnceWhileFilesAreMerged) {
  for (int i = 0; i < 12; ++i) fill(kNewYear + i * kHour, 8);
  add_newest(kNewYear + 2 * kDay);
  const Totals expected = totals_of(windows_);
  const ProfileSources sources = open_path(profiles_).value();
  std::atomic<bool> done = false;
  const std::jthread merger([&] {
    for (const int days : {2, 8}) compact(kNewYear + days * kDay);
    done = true;
  });
  while (!done) {
    Totals totals;
    ASSERT_TRUE(ReadPlan({}).fetch(*sources.at(0), [&](const FetchedFile& file) {
      add_totals(totals, decode_pprof(file.bytes.value()).value());
      return Result<>();
    }));
    ASSERT_EQ(totals, expected);
  }
}

TEST_F(Compaction, AKeptRangeOutlastsMergingAgeSizeARestartAndADeletedFolder) {
  fill(kNewYear, 5);
  const StoredProfile incident = list()[2];
  const KeptRange range = kept_.keep(incident.start, incident.end(), "the\noutage").value();
  add_newest(kNewYear + 2 * kDay);
  compact(kNewYear + 2 * kDay);
  EXPECT_THAT(details(), ElementsAre(60, 1, 60, 1));
  compact(kNewYear + 99 * kDay, {1, 1h});
  EXPECT_THAT(list(), ElementsAre(incident));
  EXPECT_EQ(compactor_.counts().kept_bytes, incident.bytes);

  fs::remove_all(store_folder_.path());
  compact(kNewYear + 99 * kDay);
  EXPECT_THAT(ProtectedStore(*store_).ranges().value(), ElementsAre(range));
}

TEST_F(Compaction, ARangeKeptDuringAMergeIsSpared) {
  fill(kNewYear, 3);
  add_newest(kNewYear + 2 * kDay);
  during_merge_ = [&] { EXPECT_TRUE(kept_.keep(at(kNewYear), at(kNewYear + 1), "")); };
  compact(kNewYear + 2 * kDay);
  EXPECT_THAT(details(), ElementsAre(1, 60, 1));
  EXPECT_EQ(totals_of(load_every_file(profiles_)), totals_of(windows_));
}

TEST_F(Compaction, NothingGoesWhileTheFileOfKeptRangesIsDamaged) {
  fill(kNewYear, 3);
  store_folder_.write("kept", "1 1767225600 1767225660 fine\n2 17672\n");
  const WallTime later = at(kNewYear + 99 * kDay);
  EXPECT_THAT(compactor_.run({1, 1h}, later, later).error().message, HasSubstr("kept:2"));
  EXPECT_EQ(list().size(), 3);
  store_folder_.write("kept", "1 1767225600 1767225660 fine\n");
  compact(kNewYear + 99 * kDay, {1, 1h});
  EXPECT_EQ(list().size(), 1);
}

TEST(KeptRanges, AreBoundedInNumberAndInTheirNotes) {
  KeptRanges ranges;
  EXPECT_EQ(add_range(ranges, at(2), at(1), "").error().code, EINVAL);
  EXPECT_EQ(add_range(ranges, at(1), WallTime::max(), "").error().code, EINVAL);
  EXPECT_EQ(add_range(ranges, at(1), at(2), std::string(kMaxNoteBytes + 1, 'x')).error().code, EINVAL);
  for (uint32_t id = 1; id <= kMaxKeptRanges; ++id)
    EXPECT_EQ(add_range(ranges, at(0), at(id), "").value().id, id);
  EXPECT_THAT(add_range(ranges, at(1), at(2), "").error().fix, HasSubstr("--release"));
}

TEST_F(Compaction, FilesThatAWrongClockPutInTheFutureGoFirstForRoom) {
  for (const int64_t start : {kNewYear, kNewYear + 60, kNewYear + 999 * kDay}) {
    ASSERT_TRUE(store_->add(at(start), 60s, std::string(100, 'x')));
  }
  compact(kNewYear + 120, {200});
  EXPECT_EQ(list().back().start, at(kNewYear + 60));
  EXPECT_EQ(list().size(), 2);
}

TEST_F(Compaction, ALeapOfTheClockIsBelievedOnlyOnceItHasLastedEvenAcrossARestart) {
  const WallTime now = at(kNewYear);
  const auto years = std::chrono::days(3650);
  store_->note_time(now);
  for (int restart = 0; restart < 2; ++restart) {
    store_.reset();
    store_ = Store::open(store_folder_.path()).value();
  }
  TrustedClock clock(store_->time_at_open());
  EXPECT_EQ(clock.now(now + years, 5h), now);
  EXPECT_EQ(clock.now(now + 1min, 5h + 1min), now + 1min);
  EXPECT_EQ(clock.now(now + years + 2h, 7h), now + 2h);
  EXPECT_EQ(clock.now(now + years + 2h + 59min, 7h + 59min), now + 2h + 59min);
  EXPECT_EQ(clock.now(now + years + 3h, 8h), now + years + 3h);
  EXPECT_EQ(clock.now(now, 9h), now);
}

// By names and sizes alone, with every merge as large as it may be.
TEST(MergePlan, AMonthAtTheDefaultBudgetFitsWithTwoRewritesAndFewFiles) {
  constexpr uint64_t kFileLimit = 4 << 20;
  const WallTime start = at(StoreFixture::kNewYear);
  std::vector<StoredProfile> hour_files;
  uint64_t bytes = 0;
  size_t files = 0;
  for (WallTime kHour = start; kHour < start + std::chrono::days(30); kHour += 1h) {
    hour_files.clear();
    for (int i = 0; i < 60; ++i) hour_files.push_back({"", kHour + i * 1min, 1min, (512 << 20) / 1440});
    for (const WallTime now : {std::min(kHour + 48h, start + 720h), start + 720h}) {
      while (const auto plan =
                 plan_by_age(hour_files, {now, kFileLimit, [](const auto&) { return false; }})) {
        const auto first = std::ranges::find(hour_files, plan->inputs[0]);
        *first = {"",         first->start, plan->inputs.back().end() - first->start,
                  kFileLimit, plan->detail, first->merges + 1};
        ASSERT_LE(first->merges, 2);
        hour_files.erase(first + 1, first + std::ssize(plan->inputs));
      }
    }
    for (const StoredProfile& file : hour_files) bytes += file.bytes;
    files += hour_files.size();
  }
  EXPECT_LT(bytes, uint64_t{13} << 29);
  EXPECT_EQ(files, 1440 + 6 * 24 * 6 + 23 * 24);
}

}  // namespace
}  // namespace wick::test
