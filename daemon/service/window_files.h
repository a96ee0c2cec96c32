// Gets windows safely onto the disk: into the journal while they are open, and into the store at their end.
// After recover(), it runs on the window's thread.
//
// A journal is deleted after its window has been stored. If a crash comes in between, recovery finds a stored
// profile with the same start, and so stores nothing twice.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "base/job_thread.h"
#include "profile/store/journal.h"
#include "profile/store/store.h"

namespace wick {

class WindowFiles {
 public:
  using Losses = std::map<std::string, uint64_t>;

  WindowFiles(Store& store, const std::string& directory) : store_(store), journal_(directory) {}

  // Stores the windows that earlier runs left open, and returns what their journals had lost. One for which
  // there is no room is tried again after each later window. `memory` is what a window may take.
  Losses recover(size_t memory);

  // After a failure it waits a while before it tries again, since that means writing the whole window.
  Result<> update(const Profile& profile, const Revision& revision);

  Result<StoredProfile> store(const Profile& profile, std::string_view bytes);

 private:
  Result<> store_recovered(Profile& profile);
  void sync_journal();
  [[nodiscard]] std::string set_aside(const std::string& path) const;

  Store& store_;
  Journal journal_;
  size_t memory_ = 0;
  bool has_leftovers_ = false;
  std::optional<Error> failure_;
  std::chrono::steady_clock::time_point retry_;
  std::chrono::steady_clock::time_point next_sync_;
  std::atomic<bool> is_syncing_ = false;
  JobThread sync_thread_{"wick-sync"};  // So that a slow disk holds up no window.
};

}  // namespace wick
