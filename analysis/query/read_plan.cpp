#include "analysis/query/read_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "analysis/query/times.h"
#include "profile/pprof/pprof.h"

namespace wick {

Result<ProfileSource::Listing> ReadPlan::choose(const ProfileSource& source) {
  TimeRange needed = range_;
  if (needed.until) needed.until = std::min(*needed.until, WallTime::max() - kMostOverhang) + kMostOverhang;
  ProfileSource::Listing listing = WICK_TRY(source.list_range(needed));
  if (source.traits.lists_by_time) return listing;
  std::erase_if(listing.files, [&](const StoredProfile& file) {
    if (file.name.empty() || needed.overlaps(file.start, file.duration)) return false;
    note_outside(file.start, file.duration);
    return true;
  });
  return listing;
}

FetchedFile ReadPlan::fetch_one(const ProfileSource& source, const StoredProfile& file,
                                SummaryFinder* summaries) {
  FetchedFile fetched{.path = source.path_of(file), .is_stored = !file.name.empty()};
  if (summaries != nullptr && (fetched.summarized = summaries->find(file))) return fetched;
  if (cache_ != nullptr && file.modified != WallTime()) {
    fetched.key = fmt::format("{} {} {} {}", source.traits.host.value_or(""), fetched.path, file.bytes,
                              file.modified.time_since_epoch().count());
    if ((fetched.decoded = cache_->find<Result<Profile>>(fetched.key))) return fetched;
  }
  fetched.bytes = source.read(file);
  return fetched;
}

// Merges never cross an hour. So an hour's files are all read before any is handed on, and if one has gone,
// the source is listed again and the hour starts over.
Result<> ReadPlan::fetch(const ProfileSource& source, const std::function<Result<>(FetchedFile)>& take,
                         SummaryFinder* summaries) {
  ProfileSource::Listing listing = WICK_TRY(choose(source));
  const std::vector<StoredProfile>& files = listing.files;
  if (summaries != nullptr) summaries->begin(files);
  std::map<std::string, FetchedFile> read;  // Of one hour.
  for (std::optional<WallTime> done;;) {
    const auto first =
        done ? std::ranges::upper_bound(files, *done, {}, &StoredProfile::hour) : files.begin();
    if (first == files.end()) break;
    const std::span hour(first, std::ranges::upper_bound(files, first->hour(), {}, &StoredProfile::hour));

    bool has_changed = false;
    for (const StoredProfile& file : hour) {
      if (read.contains(file.name)) continue;
      const Result<std::string>& bytes = (read[file.name] = fetch_one(source, file, summaries)).bytes;
      if (!bytes && !is_gone(bytes) && source.traits.is_one_stream) return Failure(bytes.error());
      has_changed |= is_gone(bytes);
    }
    if (has_changed) {
      listing = WICK_TRY(choose(source));
      continue;
    }
    for (const StoredProfile& file : hour) {
      FetchedFile& fetched = read[file.name];
      fetched.number = &file - files.data();
      fetched.files = files.size();
      if (!is_gone(fetched.bytes)) WICK_CHECK(take(std::move(fetched)));
    }
    read.clear();
    done = first->hour();
  }
  // That of the last listing, since the one before may have been stored by then.
  if (listing.open_window.empty()) return {};
  return take(
      {.path = "the current window", .bytes = std::move(listing.open_window), .is_open_window = true});
}

Result<> ReadPlan::note_all_outside(const ProfileSource& source) {
  const ProfileSource::Listing all = WICK_TRY(source.list_range({}));
  for (const StoredProfile& file : all.files) note_outside(file.start, file.duration);
  if (const Result<Profile> open = decode_pprof(all.open_window)) note_outside(open->start, open->duration);
  return {};
}

void ReadPlan::note_outside(WallTime start, std::chrono::nanoseconds duration) {
  if (start == WallTime()) {
    has_timeless_ = true;
    return;
  }
  std::optional<Span>& side = start < range_.first() ? before_ : after_;
  side = side ? Span{std::min(side->start, start), std::max(side->end, start + duration)}
              : Span{start, start + duration};
}

void ReadPlan::report_outside(const std::function<void(const Error&)>& warn) const {
  std::string spans;
  for (const std::optional<Span>& side : {before_, after_}) {
    if (!side) continue;
    spans += fmt::format("{}from {} to {}", spans.empty() ? "" : ", and ", format_time(side->start),
                         format_time(side->end));
  }
  if (!spans.empty()) warn({"there are profiles " + spans});
  if (has_timeless_) warn({"a profile without timestamps matches no time range"});
}

}  // namespace wick
