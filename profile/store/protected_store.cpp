#include "profile/store/protected_store.h"

#include <fmt/core.h>

#include <algorithm>

namespace wick {

Result<> ProtectedStore::load() {
  if (is_loaded_) return {};
  Result<KeptRanges> ranges = load_kept_ranges(store_.directory());
  if (!ranges && ranges.error().code != ENOENT) return Failure(ranges.error());
  ranges_ = std::move(ranges).value_or(KeptRanges());
  is_loaded_ = true;
  return {};
}

Result<> ProtectedStore::write() {
  is_saved_ = false;
  WICK_CHECK(store_.claim());
  WICK_CHECK(save_kept_ranges(store_.directory(), ranges_));
  is_saved_ = true;
  return {};
}

Result<> ProtectedStore::write_change() {
  Result<> written = write();
  if (!written)
    written.error().message +=
        "; the change is in effect, but will be lost if wickd restarts before it can be saved";
  return written;
}

Result<KeptRanges> ProtectedStore::ranges() {
  const std::lock_guard lock(mutex_);
  WICK_CHECK(load());
  return ranges_;
}

Result<KeptRange> ProtectedStore::keep(WallTime since, WallTime until, std::string_view note) {
  const std::lock_guard lock(mutex_);
  WICK_CHECK(load());
  KeptRange range = WICK_TRY(add_range(ranges_, since, until, note));
  WICK_CHECK(write_change());
  return range;
}

Result<KeptRange> ProtectedStore::release(uint64_t id) {
  const std::lock_guard lock(mutex_);
  WICK_CHECK(load());
  const auto found = std::ranges::find(ranges_, id, &KeptRange::id);
  if (found == ranges_.end()) {
    return fail(fmt::format("no kept range has the id {}", id), "see `wick keep --list`", ENOENT);
  }
  KeptRange range = *found;
  ranges_.erase(found);
  WICK_CHECK(write_change());
  return range;
}

KeptRanges& ProtectedStore::load_triggered() {
  if (!triggered_) triggered_ = load_kept_ranges(store_.directory(), kTriggeredFile).value_or(KeptRanges());
  return *triggered_;
}

KeptRanges ProtectedStore::triggered() {
  const std::lock_guard lock(mutex_);
  return load_triggered();
}

Result<> ProtectedStore::add_triggered(WallTime time, std::string_view reason) {
  const std::lock_guard lock(mutex_);
  KeptRanges& ranges = load_triggered();
  if (ranges.size() >= kMaxKeptRanges) ranges.erase(ranges.begin(), ranges.end() - kMaxKeptRanges + 1);
  WICK_CHECK(add_range(ranges, time - kKeptAroundTrigger, time + kKeptAroundTrigger, reason));
  return save_kept_ranges(store_.directory(), ranges, kTriggeredFile);
}

Result<> ProtectedStore::limit_triggered(std::span<const StoredProfile> profiles, WallTime now,
                                         uint64_t room) {
  const std::lock_guard lock(mutex_);
  KeptRanges& ranges = load_triggered();
  const size_t before = ranges.size();
  ranges = within_limits(std::move(ranges), profiles, now, room);
  return ranges.size() == before ? Result<>() : save_kept_ranges(store_.directory(), ranges, kTriggeredFile);
}

Result<> ProtectedStore::save() {
  const std::lock_guard lock(mutex_);
  if (is_saved_ && (ranges_.empty() || has_kept_file(store_.directory()))) return {};
  return write();
}

Result<> ProtectedStore::check_removable(const StoredProfile& profile) {
  WICK_CHECK(load());
  if (!store_.has(profile)) return fail(profile.name + " is no longer stored", {}, ENOENT);
  if (!is_kept(ranges_, profile)) return {};
  return fail(profile.name + " is kept", "release its range, which `wick keep --list` shows", ETXTBSY);
}

Result<> ProtectedStore::remove(const StoredProfile& profile) {
  const std::lock_guard lock(mutex_);
  WICK_CHECK(check_removable(profile));
  return store_.remove(profile);
}

Result<> ProtectedStore::replace(std::span<const StoredProfile> inputs, const MergedFile& merged) {
  NewFile file = WICK_TRY(store_.write_merged(merged.profile, merged.bytes));
  const std::lock_guard lock(mutex_);
  for (const StoredProfile& input : inputs) WICK_CHECK(check_removable(input));
  WICK_CHECK(file.rename(NewFile::Existing::kRefuse));
  for (const StoredProfile& input : inputs) WICK_CHECK(store_.remove(input));
  return {};
}

}  // namespace wick
