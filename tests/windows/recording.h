// Real windows of a daemon, played in a loop.
//
// A run plays them in order, so stalls and processes go on from one window to the next as they really did.
// Stalls are cut off at both ends of a run.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "tests/windows/names.h"

namespace wick {

class Recording {
 public:
  // Takes the folder's first whole minutes, up to an hour. A service's processes that were there before
  // them keep their pids from run to run. All others get new ones.
  Recording(const std::string& folder, bool is_service, ProfileBuilder& shared);

  [[nodiscard]] const std::vector<Profile>& windows() const { return windows_; }

  // Adds a minute of the model hour to `window`. Each `copy` has its own pids.
  void play(int64_t minute, int64_t copy, const Profile& names, Profile& window) const;

 private:
  struct Run {
    WallTime start;  // A whole minute.
    int64_t length = 0;
    int64_t first_brief_id = 0;
    int64_t first_lasting_id = 0;
  };
  struct Id {
    bool lasts = false;
    int64_t index = 0;
  };

  void number_ids(const Profile& names);
  [[nodiscard]] Run run_at(int64_t minute, int64_t copy) const;
  [[nodiscard]] WallTime moved(WallTime time, const Run& run) const;
  [[nodiscard]] std::vector<Label> moved(std::vector<Label> labels, const Profile& names, const Run& run,
                                         int64_t index) const;

  bool is_service_;
  std::vector<Profile> windows_;
  absl::flat_hash_map<int64_t, Id> ids_;
  int64_t lasting_ids_ = 0;
  int64_t brief_ids_ = 0;
};

// Null if the set has no label with this key.
const Label* find_label(const std::vector<Label>& labels, const Profile& names, std::string_view key);

}  // namespace wick
