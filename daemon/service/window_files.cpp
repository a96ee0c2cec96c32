#include "daemon/service/window_files.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "profile/pprof.h"

namespace wick {

size_t WindowFiles::recover() {
  size_t unreadable = 0;
  has_leftovers_ = false;
  for (const std::string& path : journal_.find_others()) {
    const Result<Profile> profile = read_file(path, pprof_limits::bytes).and_then(decode_journal);
    if (!profile) {
      // A power cut can leave the name without the contents.
      spdlog::error("the window in {} is lost: {}", path, profile.error().message);
      ++unreadable;
    } else if (const Result<> stored = store_recovered(*profile); !stored) {
      spdlog::warn("{} is kept for later: {}", path, stored.error().text());
      has_leftovers_ = true;
      continue;
    }
    ::unlink(path.c_str());
  }
  return unreadable;
}

Result<> WindowFiles::store_recovered(const Profile& profile) {
  const std::vector<StoredProfile> stored = WICK_TRY(store_.list());
  if (std::ranges::count(stored, profile.start, &StoredProfile::start) > 0) return {};
  const StoredProfile added = WICK_TRY(store_.add(profile.start, profile.duration, encode_pprof(profile)));
  spdlog::info("recovered {} from the journal, as {}", format_duration(profile.duration), added.name);
  return {};
}

Result<> WindowFiles::update(const Profile& profile, uint64_t revision) {
  const auto now = std::chrono::steady_clock::now();
  if (failure_ && now < retry_) return Failure(*failure_);
  Result<> updated = journal_.update(profile, revision);
  failure_ = updated ? std::nullopt : std::optional(updated.error());
  retry_ = now + std::chrono::seconds(5);
  return updated;
}

Result<StoredProfile> WindowFiles::store(const Profile& profile, std::string_view bytes) {
  Result<StoredProfile> stored = store_.add(profile.start, profile.duration, bytes);
  if (!stored) return stored;
  journal_.discard();
  failure_.reset();
  if (has_leftovers_) recover();
  return stored;
}

}  // namespace wick
