#include "cli/push/queue.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "analysis/filter.h"
#include "cli/daemon_answers.h"
#include "cli/output.h"
#include "cli/push/parts.h"
#include "cli/times.h"
#include "daemon/control/client.h"
#include "profile/pprof.h"

namespace wick {

using namespace std::chrono_literals;

// A merge can take a file between the listing and the question about it.
Result<std::map<std::string, QueuedFile>> PushQueue::list() {
  for (int tries = 1;; ++tries) {
    std::map<std::string, QueuedFile> listed;
    Result<Sources> windows;
    for (StoredProfile& file : WICK_TRY(list_stored(daemon_))) {
      const auto known = listed_.find(file.name);
      windows = known != listed_.end() ? known->second.windows : ask_sources(daemon_, file);
      // A list that is damaged must not hold up the files after it.
      if (!windows && windows.error().code == EBADMSG) windows = Sources{stable_hash(file.name)};
      if (!windows) break;
      const std::string name = file.name;
      listed[name] = {std::move(file), stable_hash(name), *windows};
    }
    if (windows) return listed;
    if (!daemon_.is_gone(windows.error()) || tries == 10) return Failure(windows.error());
  }
}

bool PushQueue::warn_of_deleted(const StoredProfile& oldest) {
  const std::optional<WallTime> pushed = cursor.newest();
  if (!pushed || oldest.start <= *pushed + 1s) return false;
  print_error({fmt::format(
      "pushing stopped at {}, and the store now begins at {}: what was recorded in between is gone",
      format_time(*pushed), format_time(oldest.start))});
  return true;
}

Result<size_t> PushQueue::refresh() {
  listed_ = WICK_TRY(list());
  const bool has_gap =
      !std::exchange(has_listed_, true) && !listed_.empty() && warn_of_deleted(listed_.begin()->second.file);
  absl::flat_hash_map<uint64_t, WallTime> missed;  // With the end of the file that it was in.
  for (const QueuedFile& queued : files) {
    for (const uint64_t window : queued.windows) missed[window] = queued.file.end();
  }
  files.clear();
  for (const auto& [name, stored] : listed_) {
    if (cursor.is_new() && stored.file.end() <= since_)
      WICK_CHECK(cursor.add_file(stored.key, stored.windows, stored.file.end()));
    QueuedFile queued{.key = stored.key};
    for (const uint64_t window : stored.windows) {
      const std::optional<WallTime> end = cursor.find(window);
      queued.pushed_until = std::max(queued.pushed_until, end);
      if (!end) queued.windows.push_back(window);
    }
    // One that was merged with a later, pushed window can no longer be told from it.
    for (const uint64_t window : stored.windows) {
      if (const auto old = missed.find(window);
          old != missed.end() && (old->second > queued.pushed_until || old->second == stored.file.end()))
        missed.erase(old);
    }
    if (!queued.windows.empty()) files.emplace_back(std::move(queued)).file = stored.file;
  }
  if (!listed_.empty())
    interval_ = std::clamp<std::chrono::nanoseconds>(listed_.rbegin()->second.file.duration / 6, 500ms, 10s);
  WICK_CHECK(cursor.save(listed_.empty() ? WallTime() : listed_.begin()->second.file.start));
  return missed.size() + (has_gap ? 1 : 0);
}

Result<Profile> PushQueue::read(const QueuedFile& queued, bool no_parked) const {
  const Result<ControlReply> file = daemon_.ask({{"request", "read"}, {"name", queued.file.name}});
  if (!file) return Failure(daemon_.is_gone(file.error()) ? Error{.code = ESTALE} : file.error());
  Result<Profile> profile = decode_pprof(file->body);
  if (!profile) return Failure(Error{profile.error().message, "", EBADMSG});
  Query rest{.no_parked = no_parked};
  if (queued.pushed_until) rest.range.since = std::chrono::round<std::chrono::seconds>(*queued.pushed_until);
  WICK_TRY(Filter::compile(rest)).apply(*profile);
  return profile;
}

Result<> PushQueue::finish(uint64_t key) {
  const auto queued = std::ranges::find(files, key, &QueuedFile::key);
  const Result<> added = cursor.add_file(key, queued->windows, queued->file.end());
  files.erase(queued);
  return added;
}

}  // namespace wick
