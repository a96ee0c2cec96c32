// The daemon's store as a queue: the files that hold a window which the cursor lacks, the oldest first.
#pragma once

#include <deque>
#include <map>

#include "cli/daemon_link.h"
#include "cli/push/cursor.h"

namespace wick {

struct QueuedFile {
  StoredProfile file;
  uint64_t key = 0;
  Sources windows;  // Those that wait.
  // If the daemon has merged these with windows that were pushed: where those end.
  std::optional<WallTime> pushed_until;
};

class PushQueue {
 public:
  // With a new cursor, files that end before `since` count as done.
  PushQueue(DaemonLink daemon, PushCursor opened, WallTime since)
      : cursor(std::move(opened)), daemon_(std::move(daemon)), since_(since) {}

  PushCursor cursor;
  std::deque<QueuedFile> files;

  // Lists the store again. Returns how many waiting windows it has lost meanwhile.
  Result<size_t> refresh();

  // A damaged file fails with EBADMSG, and one that was merged or deleted since the listing with ESTALE.
  [[nodiscard]] Result<Profile> read(const QueuedFile& queued, bool no_parked) const;

  // Takes it out of `files`.
  Result<> finish(uint64_t key);

  // When to look for the next window.
  [[nodiscard]] std::chrono::nanoseconds interval() const { return interval_; }

 private:
  Result<std::map<std::string, QueuedFile>> list();
  bool warn_of_deleted(const StoredProfile& oldest);

  DaemonLink daemon_;
  WallTime since_;
  bool has_listed_ = false;
  std::map<std::string, QueuedFile> listed_;  // By name, with all their windows.
  std::chrono::nanoseconds interval_ = std::chrono::seconds(1);
};

}  // namespace wick
