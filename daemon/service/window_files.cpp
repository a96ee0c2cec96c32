#include "daemon/service/window_files.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/units.h"
#include "daemon/window/parked_rows.h"
#include "profile/pprof/pprof.h"
#include "profile/store/journal_recovery.h"
#include "profile/store/new_file.h"

namespace wick {

WindowFiles::Losses WindowFiles::recover(size_t memory) {
  Losses losses;
  memory_ = memory;
  has_leftovers_ = false;
  for (const std::string& path : journal_.find_others()) {
    const Result<std::string> bytes = read_file(path, pprof_limits::kBytes);
    Result<RecoveredJournal> recovered = bytes.and_then(recover_journal);
    const bool may_pass = !bytes && (bytes.error().code == EMFILE || bytes.error().code == ENFILE);
    const Result<> stored = recovered  ? store_recovered(recovered->profile)
                            : may_pass ? Failure(bytes.error())
                                       : Result<>();
    if (!stored) {
      spdlog::warn("{} is kept for later: {}", path, stored.error().text());
      has_leftovers_ = true;
    } else if (!recovered) {
      // A power cut can leave the name without the contents.
      spdlog::error("the window in {} is lost: {}; {}", path, recovered.error().message, set_aside(path));
      ++losses["storage"];
    } else if (recovered->lost_stretches > 0) {
      spdlog::error("{} is damaged, and those seconds are missing from its window; {}", path,
                    set_aside(path));
      losses["journal"] += recovered->lost_stretches;
    } else {
      if (recovered->corrected_bits > 0)
        spdlog::warn("corrected {} flipped bits in {}; check that disk", recovered->corrected_bits, path);
      ::unlink(path.c_str());
    }
  }
  return losses;
}

// Only the latest is kept, so that a bad disk cannot fill with them.
std::string WindowFiles::set_aside(const std::string& path) const {
  const std::string kept = store_.directory() + "/damaged-journal";
  return "the file is kept as " + (::rename(path.c_str(), kept.c_str()) == 0 ? kept : path);
}

Result<> WindowFiles::store_recovered(Profile& profile) {
  const std::vector<StoredProfile> stored = WICK_TRY(store_.list());
  if (std::ranges::count(stored, profile.start, &StoredProfile::start) > 0) return {};
  const auto previous = std::ranges::find_if(stored, [&](const StoredProfile& window) {
    return window.merges == 0 && window.end() == profile.start;
  });
  const Result<Fd> file = previous != stored.end() ? store_.open_profile(previous->name) : Fd();
  label_recovered(profile, file ? file->get() : -1, memory_);
  const StoredProfile added = WICK_TRY(store_.add(profile.start, profile.duration, encode_pprof(profile)));
  spdlog::info("recovered {} from the journal, as {}", format_duration(profile.duration), added.name);
  return {};
}

Result<> WindowFiles::update(const Profile& profile, const Revision& revision) {
  const auto now = std::chrono::steady_clock::now();
  if (failure_ && now < retry_) return Failure(*failure_);
  Result<> updated = journal_.update(profile, revision);
  failure_ = updated ? std::nullopt : std::optional(updated.error());
  retry_ = now + std::chrono::seconds(5);
  if (updated && now >= next_sync_ && !is_syncing_.exchange(true)) {
    next_sync_ = now + std::chrono::seconds(5);
    sync_journal();
  }
  return updated;
}

// The seconds before a host hangs or loses power are those that its user will ask about. Left to the kernel,
// they would reach the disk half a minute later.
void WindowFiles::sync_journal() {
  sync_thread_.post([this, path = journal_.path(), folder = store_.directory()] {
    if (sync_path(path)) std::ignore = sync_path(folder);  // It may have been stored meanwhile.
    is_syncing_ = false;
  });
}

Result<StoredProfile> WindowFiles::store(const Profile& profile, std::string_view bytes) {
  Result<StoredProfile> stored = store_.add(profile.start, profile.duration, bytes);
  if (!stored) return stored;
  journal_.discard();
  failure_.reset();
  if (has_leftovers_) recover(memory_);
  return stored;
}

}  // namespace wick
