// The daemon's store as a queue: the files that hold a window which the cursor lacks, the oldest first.
//
// A file that has been begun is in the queue as its copy, whatever the daemon does to the original.
#pragma once

#include <deque>
#include <map>

#include "analysis/query/daemon_source.h"
#include "cli/push/copies.h"
#include "cli/push/cursor.h"
#include "cli/push/series.h"

namespace wick {

struct QueuedFile {
  StoredProfile file;
  uint64_t key = 0;
  Sources windows;  // Those that wait.
};

class PushQueue {
 public:
  // With a new cursor, files that end before `since` count as done.
  PushQueue(DaemonLink daemon, PushCursor opened, Copies copies, WallTime since, RowOptions options)
      : cursor(std::move(opened)),
        source_(std::move(daemon)),
        copies_(std::move(copies)),
        since_(since),
        options_(std::move(options)) {}

  PushCursor cursor;
  std::deque<QueuedFile> files;

  // Lists the store again. Returns how many waiting windows it has lost meanwhile.
  Result<size_t> refresh();

  // False for a file that has not been begun, while the copies of unfinished ones are at their limit.
  [[nodiscard]] bool has_room_for(const QueuedFile& queued) const;

  // The same each time. A damaged file fails with EBADMSG, and one that was merged or deleted between the
  // listing and its first reading with kFileIsGone.
  Result<std::vector<Series>> read(const QueuedFile& queued);

  // Takes it out of `files`.
  Result<> finish(uint64_t key);

  // When to look for the next window.
  [[nodiscard]] std::chrono::nanoseconds interval() const { return interval_; }

 private:
  Result<std::map<std::string, QueuedFile>> list();
  bool warn_of_deleted(const StoredProfile& oldest);
  [[nodiscard]] Sources not_done(Sources windows) const;
  [[nodiscard]] Sources not_copied(const QueuedFile& stored) const;
  void queue_files();
  [[nodiscard]] std::set<WallTime> open_hours() const;
  void remove_spent_copies();
  Result<> copy(const QueuedFile& wanted);

  DaemonSource source_;
  Copies copies_;
  WallTime since_;
  RowOptions options_;
  bool has_listed_ = false;
  std::map<std::string, QueuedFile> listed_;  // By name, with all their windows.
  WallTime listed_at_;
  std::chrono::nanoseconds interval_ = std::chrono::seconds(1);
};

}  // namespace wick
