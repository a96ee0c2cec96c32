// The profiles on disk, under DIRECTORY/profiles/.
//
// - One Store at a time holds a directory.
// - Every *.pb.gz there is complete and synced, and never changes.
// - Only files that the store named are listed, opened or deleted.
// - Files are 0640 and folders 0750, in the group `wick` if there is one.
//
// One thread calls add and trim. Any other may call the const methods meanwhile.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "profile/stored_profile.h"

namespace wick {

class Store {
 public:
  // Makes the folders if need be, and removes what an interrupted write left.
  static Result<Store> open(const std::string& directory);

  // Makes the folders again if they were deleted. Fails with EEXIST on a start and duration already stored.
  Result<StoredProfile> add(WallTime start, std::chrono::nanoseconds duration, std::string_view bytes);

  // The oldest first.
  [[nodiscard]] Result<std::vector<StoredProfile>> list() const;

  // Fails with ENOENT if the profile is gone, and with EINVAL on a name that the store would not give.
  [[nodiscard]] Result<Fd> open_profile(std::string_view name) const;

  // Deletes profiles that ended more than `max_age` ago. Then deletes the oldest, but never the newest, until
  // the rest fit in `max_size` and 5% of the file system is free. Returns how many it deleted.
  Result<size_t> trim(uint64_t max_size, std::chrono::seconds max_age, WallTime now);

 private:
  explicit Store(const std::string& directory);
  Result<> claim();
  Result<> make_folder(const std::string& path) const;
  Result<> share(int fd, mode_t mode, const std::string& path) const;
  [[nodiscard]] std::string path_of(std::string_view name) const;

  std::string directory_;
  std::string profiles_;
  gid_t group_;
  Fd lock_;
};

}  // namespace wick
