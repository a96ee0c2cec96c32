#include "summaries/keeper.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <future>
#include <numeric>

#include "base/text.h"
#include "profile/pprof/pprof.h"
#include "summaries/access.h"
#include "summaries/merge.h"
#include "summaries/summarize.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// A day that is being merged changes once an hour.
constexpr auto kSettledAfter = 90min;
constexpr auto kBetweenChecks = 24h;

// A name has no room for later ones.
constexpr WallTime kLatest = unix_second(UINT32_MAX);

Result<SummaryHead> check(const std::string& folder, const std::string& name) {
  const ReadSummary read = summary_in_file(WICK_TRY(open_summary(folder, name)));
  SummaryHead head = WICK_TRY(read_head(read));
  for (const SectionPlace& place : head.places) WICK_CHECK(read_section(read, place));
  share_summary(WICK_TRY(open_summary(folder, name)), head, folder);
  return head;
}

Result<std::string> summarize_file(const std::string& folder, const StoredProfile& file,
                                   size_t most_unpacked) {
  Result<std::string> bytes = read_file(folder + "/" + file.name, most_unpacked);
  // No fault of the file.
  if (!bytes && std::ranges::count(std::array{EMFILE, ENFILE, ENOMEM}, bytes.error().code) != 0) return bytes;
  if (!bytes || unpacked_size(*bytes) > most_unpacked) return summarize_unread(file);
  std::optional<Result<Profile>> profile = decode_pprof_as_written(*bytes);
  return summarize(file, profile && *profile ? std::move(**profile) : Profile());
}

KnownSummary known(StoredSummary stored, SummaryHead head, WallTime now) {
  for (SummarizedFile& entry : head.files) std::string().swap(entry.facts);
  return {std::move(stored), std::move(head), now};
}

}  // namespace

Result<> SummaryKeeper::run(std::span<const StoredProfile> files, const Options& options, WallTime now) {
  if (options.max_bytes != options_.max_bytes) first_day_ = {};
  options_ = options;
  now_ = now;
  made_ = 0;
  Result<> outcome = work(files);
  lock_.reset();
  counts_ = {.made = made_};
  for (const auto& [start, day] : days_) {
    counts_.lacking += day.lacking.size();
    for (const KnownSummary& summary : day.summaries)
      counts_.unsuited += std::ranges::count_if(
          summary.live, [&](size_t file) { return !summary.head.files[file].has_rows(); });
  }
  for (const StoredSummary& summary : list_summaries(folder_)) {
    ++counts_.summaries;
    counts_.bytes += summary.bytes;
  }
  return outcome;
}

Result<> SummaryKeeper::work(std::span<const StoredProfile> files) {
  if (open_summary_folder(folder_) && !WICK_TRY(lock())) return {};
  look();
  assign(files);
  limit_size();
  std::vector<Day*> due;
  for (auto& [start, day] : days_) {
    const bool is_due = !day.summaries.empty() || plan_batch(day.lacking, {now_, 0, options_.finishes}) != 0;
    if (start >= first_day_ && is_due) due.push_back(&day);
  }
  if (due.empty() || (!lock_ && !(options_.has_room && hooks_.may_write() && WICK_TRY(lock())))) return {};

  std::atomic<size_t> next = 0;
  const auto update_days = [&]() -> Result<> {
    Result<> first;
    for (size_t i = 0; (i = next++) < due.size();) {
      if (options_.threads == 1) limit_size();
      if (due[i]->newest.start < first_day_) continue;
      if (Result<> updated = update(*due[i]); first) first = std::move(updated);
    }
    return first;
  };
  std::vector<std::future<Result<>>> others;
  for (unsigned i = 1; i < options_.threads; ++i)
    others.push_back(std::async(std::launch::async, update_days));
  Result<> outcome = update_days();
  for (std::future<Result<>>& other : others) {
    if (Result<> own = other.get(); outcome) outcome = std::move(own);
  }
  limit_size();
  return !outcome && outcome.error().code == ECANCELED ? Result<>() : outcome;
}

// False if another keeper has it.
Result<bool> SummaryKeeper::lock() {
  const std::string path = fmt::format("{}/{}", folder_, kSummaryFolder);
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    return fail_errno("cannot create the directory " + printable(path), "run as the owner of the profiles");
  Result<Fd> folder = open_summary_folder(folder_);
  if (!folder)
    return fail(folder.error().message, "delete it, and run as the owner of the profiles",
                folder.error().code);
  share_summary_folder(*folder, folder_);
  for (int how = LOCK_EX | LOCK_NB; ::flock(folder->get(), how) != 0; how = LOCK_EX) {
    if (errno != EWOULDBLOCK)
      return fail_errno("cannot lock " + printable(path), "keep the profiles in a local directory");
    if (!options_.finishes) return false;
    hooks_.waiting();
  }
  lock_ = std::move(*folder);
  // What a crash left.
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(path, ignored)) {
    if (entry.path().extension() == ".incomplete")
      ::unlinkat(lock_.get(), entry.path().filename().c_str(), 0);
  }
  return true;
}

void SummaryKeeper::look() {
  std::map<std::string, KnownSummary> before;
  for (auto& [start, day] : std::exchange(days_, {})) {
    for (KnownSummary& summary : day.summaries)
      before.emplace(std::string(summary.stored.name), std::move(summary));
  }
  for (StoredSummary& stored : lock_ ? list_summaries(folder_) : std::vector<StoredSummary>()) {
    const WallTime day = stored.day();
    if (const auto old = before.find(stored.name);
        old != before.end() && old->second.stored.modified == stored.modified &&
        old->second.stored.bytes == stored.bytes && abs(now_ - old->second.checked) < kBetweenChecks) {
      days_[day].summaries.push_back(std::move(old->second));
    } else if (Result<SummaryHead> head = check(folder_, stored.name)) {
      days_[day].summaries.push_back(known(std::move(stored), std::move(*head), now_));
    } else if (head.error().code == EBADMSG || head.error().code == EIO) {
      remove(stored);
    }
  }
}

// After a crash in a merge, a file is in two summaries. The one with more files wins.
void SummaryKeeper::assign(std::span<const StoredProfile> files) {
  for (auto& [start, day] : days_) {
    std::ranges::sort(day.summaries, std::greater(),
                      [](const KnownSummary& one) { return one.head.files.size(); });
    for (KnownSummary& summary : day.summaries) summary.live.clear();
  }
  done_ = 0;
  for (const StoredProfile& file : files) {
    if (file.end() >= kLatest) continue;
    Day& day = days_[floor<std::chrono::days>(file.start)];
    if (day.newest.name.empty() || file.modified > day.newest.modified) day.newest = file;
    const bool is_there = std::ranges::any_of(day.summaries, [&](KnownSummary& summary) {
      const std::optional<size_t> index = summary.head.find(file);
      if (!index || (options_.finishes && was_unread(summary.head.files[*index]))) return false;
      summary.live.push_back(*index);
      return true;
    });
    if (!is_there) day.lacking.push_back(file);
    done_ += is_there ? 1 : 0;
  }
  for (auto& [start, day] : days_) {
    std::erase_if(day.summaries, [this](const KnownSummary& summary) {
      const bool goes = summary.live.empty() || (!options_.has_room && is_stale(summary, {now_}));
      if (goes) remove(summary.stored);
      return goes;
    });
  }
}

// A day that did not fit is not tried again, or it would be made and deleted in each run.
void SummaryKeeper::limit_size() {
  uint64_t bytes = 0;
  for (auto& [start, day] : days_) {
    for (const KnownSummary& summary : day.summaries) bytes += summary.stored.bytes;
    if (bytes <= options_.max_bytes) continue;
    first_day_ = std::max(first_day_, start + 24h);
    for (const KnownSummary& summary : std::exchange(day.summaries, {})) {
      remove(summary.stored);
      for (const size_t file : summary.live) day.lacking.push_back(summary.head.files[file].file);
    }
  }
}

Result<> SummaryKeeper::update(Day& day) {
  const bool is_settled = options_.finishes || now_ - day.newest.modified > kSettledAfter;
  while (hooks_.go_on()) {
    const size_t batch = plan_batch(day.lacking, {now_, options_.memory, is_settled});
    const std::vector<size_t> group = plan_summary_merge(
        day.summaries, {now_, options_.memory, is_settled && batch == 0, options_.finishes});
    if ((batch == 0 && group.empty()) || !options_.has_room || !hooks_.may_write()) break;
    WICK_CHECK(group.empty() ? add_batch(day, batch) : merge(day, group));
  }
  return {};
}

Result<> SummaryKeeper::add_batch(Day& day, size_t count) {
  std::deque<SummaryHead> heads;
  std::vector<MergedSummary> inputs;
  for (const StoredProfile& file : std::span(day.lacking).first(count)) {
    if (!hooks_.go_on()) return {};
    // It takes several times its unpacked size, which only the daemon has to mind.
    ReadSummary read = summary_in_memory(
        WICK_TRY(summarize_file(folder_, file, options_.memory / (options_.finishes ? 1 : 4))));
    const SummaryHead& head = heads.emplace_back(WICK_TRY(read_head(read)));
    if (!inputs.empty() && head.files[0].has_rows() && head.columns != heads[0].columns) break;
    inputs.push_back({&head, std::move(read), {0}});
  }
  WICK_CHECK(store(day, WICK_TRY(merge_summaries(inputs, hooks_.go_on))));
  day.lacking.erase(day.lacking.begin(), day.lacking.begin() + std::ssize(inputs));
  made_ += inputs.size();
  hooks_.summarized(done_ += inputs.size());
  return {};
}

Result<> SummaryKeeper::merge(Day& day, std::vector<size_t> group) {
  std::deque<SummaryHead> heads;
  std::vector<MergedSummary> inputs;
  const Result<std::string> merged = [&]() -> Result<std::string> {
    for (const size_t i : group) {
      ReadSummary read = summary_in_file(WICK_TRY(open_summary(folder_, day.summaries[i].stored.name)));
      const SummaryHead& head = heads.emplace_back(WICK_TRY(read_head(read)));
      if (head.files.size() != day.summaries[i].head.files.size()) return damaged_summary();
      inputs.push_back({&head, std::move(read), day.summaries[i].live});
    }
    return merge_summaries(inputs, hooks_.go_on);
  }();
  const bool is_damaged = !merged && (merged.error().code == EBADMSG || merged.error().code == ENOENT);
  if (!is_damaged) WICK_CHECK(merged.and_then([&](const std::string& bytes) { return store(day, bytes); }));

  const std::string name = is_damaged ? "" : day.summaries.back().stored.name;
  std::ranges::sort(group, std::greater());
  for (const size_t i : group) {
    const KnownSummary& old = day.summaries[i];
    if (old.stored.name != name) remove(old.stored);
    day.summaries.erase(day.summaries.begin() + static_cast<ptrdiff_t>(i));
  }
  return {};
}

Result<> SummaryKeeper::store(Day& day, const std::string& bytes) {
  SummaryHead head = WICK_TRY(read_head([&](uint64_t at, uint64_t size) { return bytes.substr(at, size); }));
  const std::string name = summary_name(head, bytes);
  const std::string temporary = name + ".incomplete";
  const std::string action = fmt::format("cannot write to {}/{}", printable(folder_), kSummaryFolder);
  const Fd file(::openat(lock_.get(), temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return fail_errno(action, errno == EACCES ? "run as the owner of the profiles" : "");
  const absl::Cleanup tidy = [&] { ::unlinkat(lock_.get(), temporary.c_str(), 0); };
  share_summary(file, head, folder_);
  WICK_CHECK(write_all(file.get(), bytes, action, "free some space there"));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 ||
      ::renameat(lock_.get(), temporary.c_str(), lock_.get(), name.c_str()) != 0)
    return fail_errno(action);

  KnownSummary& summary = day.summaries.emplace_back(
      known({.name = name, .bytes = bytes.size(), .modified = modified_at(status)}, std::move(head), now_));
  summary.live.resize(summary.head.files.size());
  std::iota(summary.live.begin(), summary.live.end(), 0);
  return {};
}

void SummaryKeeper::remove(const StoredSummary& summary) const {
  ::unlinkat(lock_.get(), summary.name.c_str(), 0);
}

}  // namespace wick
