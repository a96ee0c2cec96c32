#include "analysis/query/read_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/query/times.h"
#include "profile/pprof/pprof.h"
#include "profile/store/store_reader.h"

namespace wick {

Result<ProfileSource::Listing> ReadPlan::choose(const ProfileSource& source) {
  ProfileSource::Listing listing = WICK_TRY(source.list_range(range_));
  if (source.traits.lists_by_time) return listing;
  std::erase_if(listing.files, [this](const StoredProfile& file) {
    if (file.name.empty() || range_.overlaps(file.start, file.duration)) return false;
    note_outside(file.start, file.duration);
    return true;
  });
  return listing;
}

Result<> ReadPlan::fetch(const ProfileSource& source, const std::function<Result<>(FetchedFile)>& take) {
  const auto take_file = [&](const StoredProfile& file, Result<std::string> bytes) {
    return take({source.path_of(file), std::move(bytes), !file.name.empty()});
  };
  std::string open_window;  // Of the last listing, since the one before may have been stored by then.
  WICK_CHECK(read_each_once({
      .list = [&]() -> Result<std::vector<StoredProfile>> {
        ProfileSource::Listing listing = WICK_TRY(choose(source));
        open_window = std::move(listing.open_window);
        return std::move(listing.files);
      },
      .fetch = [&](const StoredProfile& file) -> Result<std::optional<std::string>> {
        Result<std::string> bytes = source.read(file);
        if (bytes) return std::move(*bytes);
        if (bytes.error().code == kFileIsGone) return std::nullopt;
        if (source.traits.is_one_stream) return Failure(bytes.error());
        WICK_CHECK(take_file(file, std::move(bytes)));
        return std::nullopt;
      },
      .visit = take_file,
  }));
  if (open_window.empty()) return {};
  return take({.path = "the open window", .bytes = std::move(open_window), .is_open_window = true});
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
  if (has_timeless_) warn({"a profile that records no time lies in no time range"});
}

}  // namespace wick
