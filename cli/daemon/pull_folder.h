// The folder that `wick pull` copies into. It knows which windows its files hold, so that none is there
// twice.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "profile/store/sources.h"
#include "profile/store/stored_profile.h"

namespace wick {

// What the daemon says of one of its files.
struct Original {
  uint64_t bytes = 0;
  uint32_t crc = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
};

class PullFolder {
 public:
  // Makes and locks the folder, and finishes what an interrupted pull left.
  static Result<PullFolder> open(const std::string& path);

  struct Overlap {
    std::vector<StoredProfile> files;  // Those that hold any of the windows.
    size_t windows = 0;                // How many of the windows they hold.
    bool holds_others = false;
  };

  [[nodiscard]] const StoredProfile* find(const std::string& name) const;
  [[nodiscard]] Overlap overlap(const StoredProfile& profile, const Sources& windows) const;

  // Verifies and syncs a copy, gives it its name, and only then deletes `replaced`. A copy that is not sound
  // fails with EBADMSG.
  Result<> add(const StoredProfile& profile, std::string_view bytes, const Original& original,
               const std::vector<StoredProfile>& replaced);

  // Checks that a file of an earlier pull opens and is on the disk. If it has the original's name, also that
  // it has the same bytes. Fails with EBADMSG if not.
  [[nodiscard]] Result<> verify(const StoredProfile& copy, const Original* original) const;

  // Whether the copy is safe on the disk with every value of the `original` file, whatever its names.
  [[nodiscard]] bool has_values_of(const StoredProfile& copy, std::string_view original) const;

 private:
  PullFolder(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}
  Result<> remove(const StoredProfile& profile);

  std::string path_;
  Fd lock_;
  std::map<std::string, StoredProfile> files_;
};

}  // namespace wick
