#include "cli/push/queue.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "analysis/query/filter.h"
#include "analysis/query/range_cut.h"
#include "analysis/query/times.h"
#include "cli/common/output.h"
#include "cli/push/parts.h"
#include "cli/push/remainder.h"
#include "profile/pprof/pprof.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kMostUnfinishedBytes = uint64_t{256} << 20;
// Of the clock, into an hour that had ended.
constexpr std::chrono::minutes kLongestStepBack(5);

}  // namespace

// A merge can take a file between the listing and the question about it.
Result<std::map<std::string, QueuedFile>> PushQueue::list() {
  for (int tries = 1;; ++tries) {
    std::map<std::string, QueuedFile> listed;
    Result<Sources> windows;
    for (StoredProfile& file : WICK_TRY(source_.list())) {
      const auto known = listed_.find(file.name);
      windows = known != listed_.end() ? known->second.windows : source_.windows_of(file);
      // A list that is damaged must not hold up the files after it.
      if (!windows && windows.error().code == EBADMSG) windows = Sources{stable_hash(file.name)};
      if (!windows) break;
      const std::string name = file.name;
      listed[name] = {std::move(file), stable_hash(name), *windows};
    }
    if (windows) return listed;
    if (!is_gone(windows) || tries == 10) return Failure(windows.error());
  }
}

bool PushQueue::warn_of_deleted(const StoredProfile& oldest) {
  const std::optional<WallTime> pushed = cursor.newest();
  if (!pushed || oldest.start <= *pushed + 1s) return false;
  print_error(
      {fmt::format("pushing stopped at {}, and the oldest stored profile now begins at {}: what was recorded "
                   "in between is gone",
                   format_time(*pushed), format_time(oldest.start))});
  return true;
}

Sources PushQueue::not_done(Sources windows) const {
  std::erase_if(windows, [this](uint64_t window) { return cursor.find(window).has_value(); });
  return windows;
}

Sources PushQueue::not_copied(const QueuedFile& stored) const {
  Sources windows = stored.windows;
  for (const auto& [name, copy] : copies_.all()) {
    if (copy.file.hour() != stored.file.hour()) continue;
    std::erase_if(windows,
                  [&copy](uint64_t window) { return std::ranges::binary_search(copy.windows, window); });
  }
  return windows;
}

void PushQueue::queue_files() {
  files.clear();
  const auto queue = [this](const StoredProfile& file, const Sources& windows) {
    if (!windows.empty()) files.push_back({file, stable_hash(file.name), windows});
  };
  for (const auto& [name, copy] : copies_.all()) queue(copy.file, not_done(copy.windows));
  for (const auto& [name, stored] : listed_) queue(stored.file, not_done(not_copied(stored)));
  std::ranges::sort(files, {}, [](const QueuedFile& queued) { return std::tie(queued.file.name); });
}

// Those whose files may yet be merged with a window that has no copy: one that waits, or one still to come.
std::set<WallTime> PushQueue::open_hours() const {
  std::set<WallTime> hours;
  for (const QueuedFile& queued : files) {
    if (!copies_.all().contains(queued.file.name)) hours.insert(queued.file.hour());
  }
  const auto newest = std::ranges::find_if(listed_.rbegin(), listed_.rend(), [this](const auto& named) {
    return named.second.file.start <= listed_at_;
  });
  if (newest == listed_.rend()) return hours;
  const WallTime next = newest->second.file.end();
  for (const WallTime time : {next, next - kLongestStepBack})
    hours.insert(std::chrono::floor<std::chrono::hours>(time));
  return hours;
}

void PushQueue::remove_spent_copies() {
  const std::set<WallTime> hours = open_hours();
  copies_.remove_if(
      [&](const Copy& copy) { return !hours.contains(copy.file.hour()) && not_done(copy.windows).empty(); });
  copies_.remove_damaged_if(
      [this](const std::string& name) { return cursor.parts_of(stable_hash(name)).empty(); });
}

Result<size_t> PushQueue::refresh() {
  listed_ = WICK_TRY(list());
  listed_at_ = std::chrono::system_clock::now();
  const bool has_gap =
      !std::exchange(has_listed_, true) && !listed_.empty() && warn_of_deleted(listed_.begin()->second.file);
  if (cursor.is_new()) {
    copies_.remove_if([](const Copy&) { return true; });
    for (const auto& [name, stored] : listed_) {
      if (stored.file.end() <= since_)
        WICK_CHECK(cursor.add_file(stored.key, stored.windows, stored.file.end()));
    }
  }

  absl::flat_hash_set<uint64_t> missed;
  for (const QueuedFile& queued : files) missed.insert(queued.windows.begin(), queued.windows.end());
  queue_files();
  std::set<uint64_t> unfinished;
  for (const QueuedFile& queued : files) {
    unfinished.insert(queued.key);
    for (const uint64_t window : queued.windows) missed.erase(window);
  }

  remove_spent_copies();
  WallTime oldest = listed_.empty() ? WallTime() : listed_.begin()->second.file.start;
  if (!copies_.all().empty()) oldest = std::min(oldest, copies_.all().begin()->second.file.start);
  WICK_CHECK(cursor.save(oldest, unfinished));

  // Such as those from before `since_`. If a copy fails, the next listing tries again.
  const std::set<WallTime> hours = open_hours();
  for (const auto& [name, stored] : listed_) {
    if (!hours.contains(stored.file.hour()) || copies_.all().contains(name)) continue;
    const Sources windows = not_copied(stored);
    if (!windows.empty() && not_done(windows).empty()) std::ignore = copy({stored.file, stored.key, windows});
  }
  if (!listed_.empty())
    interval_ = std::clamp<std::chrono::nanoseconds>(listed_.rbegin()->second.file.duration / 6, 500ms, 10s);
  return missed.size() + (has_gap ? 1 : 0);
}

bool PushQueue::has_room_for(const QueuedFile& queued) const {
  uint64_t bytes = 0;
  for (const auto& [name, copy] : copies_.all())
    bytes += not_done(copy.windows).empty() ? 0 : copy.file.bytes;
  return bytes < kMostUnfinishedBytes || copies_.all().contains(queued.file.name);
}

// Of a merged file, without the windows that are not wanted.
Result<> PushQueue::copy(const QueuedFile& wanted) {
  const std::string original = WICK_TRY(source_.read(wanted.file));
  const std::optional<StoredProfile> file = parse_profile_name(wanted.file.name);
  if (!file) return fail("this is not the name of a stored profile", "", EBADMSG);
  const auto damaged = copies_.all().find(file->name);
  const bool had_copy = damaged != copies_.all().end();
  Copy added{*file, wanted.windows, had_copy ? damaged->second.options : options_};
  // A cursor with parts of a file that has no copy is from a version that always sent these labels.
  if (!had_copy && !copies_.was_damaged(file->name) && !cursor.parts_of(wanted.key).empty()) {
    for (const LabelSpec& label : {kLabels.unit, kLabels.container, kLabels.pod})
      added.options.kept_labels.emplace_back(label.name);
  }
  if (wanted.windows == Sources{wanted.key} && cursor.newest() > file->start)
    return fail("its list of merged windows is damaged, and they may have been pushed", "", EBADMSG);
  const Sources& all = listed_.at(file->name).windows;
  if (all == wanted.windows) return copies_.add(std::move(added), original);

  Result<Profile> whole = decode_pprof(original);
  if (!whole) return fail(whole.error().message, "", EBADMSG);
  Remainder remainder(*file, std::move(*whole));
  std::set<uint64_t> unwanted;
  std::ranges::set_difference(all, wanted.windows, std::inserter(unwanted, unwanted.end()));
  for (const auto& [name, other] : copies_.all()) {
    if (!std::ranges::includes(unwanted, other.windows)) continue;
    Result<Profile> profile = copies_.read(other);
    if (!profile && profile.error().code != EBADMSG) return Failure(profile.error());
    if (!profile) continue;
    remainder.subtract(other.file, std::move(*profile));
    for (const uint64_t window : other.windows) unwanted.erase(window);
  }
  Profile rest = std::move(remainder).finish();

  std::optional<WallTime> pushed_until;
  for (const uint64_t window : unwanted) pushed_until = std::max(pushed_until, cursor.find(window));
  if (pushed_until) {
    print_error({fmt::format(
        "{} is merged with windows that were already pushed, so everything before {} is left out", file->name,
        format_time(*pushed_until))});
    if (*pushed_until >= file->end()) return fail("it has no samples after that time", "", EBADMSG);
    const TimeRange later{std::chrono::round<std::chrono::seconds>(*pushed_until)};
    WICK_TRY(Filter::compile({.range = later})).apply(rest);
    cut_stalls(later, rest);
  }
  return copies_.add(std::move(added), encode_pprof(rest));
}

Result<std::vector<Series>> PushQueue::read(const QueuedFile& queued) {
  if (!copies_.all().contains(queued.file.name)) WICK_CHECK(copy(queued));
  const Copy& copied = copies_.all().at(queued.file.name);
  Result<Profile> read = copies_.read(copied);
  if (!read && read.error().code == EBADMSG && listed_.contains(queued.file.name)) {
    WICK_CHECK(copy(queued));
    read = copies_.read(copied);
  }
  Profile profile = WICK_TRY(std::move(read));
  WICK_TRY(Filter::compile({.no_parked = copied.options.no_parked})).apply(profile);
  return split_into_series(std::move(profile), copied.options.kept_labels);
}

Result<> PushQueue::finish(uint64_t key) {
  const auto queued = std::ranges::find(files, key, &QueuedFile::key);
  WICK_CHECK(cursor.add_file(key, queued->windows, queued->file.end()));
  files.erase(queued);
  remove_spent_copies();
  return {};
}

}  // namespace wick
