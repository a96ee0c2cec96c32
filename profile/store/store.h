// The profiles on disk, under DIRECTORY/profiles/.
//
// - One Store at a time holds a directory.
// - Every *.pb.gz there is complete and synced, and never changes.
// - Only files that the store named are listed, opened or deleted.
// - Files are 0640 and folders 0750, in the group `wick` if there is one.
//
// One thread calls add, and one write_merged. Any may call the rest meanwhile, and none waits for another's
// write.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "profile/store/new_file.h"
#include "profile/store/stored_profile.h"

namespace wick {

class Store {
 public:
  // Makes the folders if need be, and removes what an interrupted write or merge left.
  static Result<Store> open(const std::string& directory);
  Store(Store&&) = default;
  Store& operator=(Store&&) = default;

  // Makes and locks the folders again if they were deleted.
  Result<> claim();
  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] const std::string& profile_folder() const { return profiles_; }

  // Makes the folders again if they were deleted. Fails with EEXIST on a start and duration already stored.
  Result<StoredProfile> add(WallTime start, std::chrono::nanoseconds duration, std::string_view bytes);

  // While set, add fails with ENOSPC.
  void refuse_windows(bool refuse);

  // Renaming the file is what merges: from then on, the files that it holds are no longer listed.
  Result<NewFile> write_merged(const StoredProfile& profile, std::string_view bytes);

  // The oldest first. Each window is in exactly one of them, even in the middle of a merge.
  [[nodiscard]] Result<std::vector<StoredProfile>> list() const;

  // As list, and deletes the files that a merged one holds.
  Result<std::vector<StoredProfile>> sweep();

  // Fails with ENOENT if the profile is gone, and with EINVAL on a name that the store would not give.
  [[nodiscard]] Result<Fd> open_profile(std::string_view name) const;

  [[nodiscard]] bool has(const StoredProfile& profile) const;
  Result<> remove(const StoredProfile& profile);

  // How many bytes must go for 5% of the file system to be free.
  [[nodiscard]] Result<uint64_t> reserve_shortfall() const;

  // The last time that was noted before this Store was opened, to tell whether the clock has jumped since.
  [[nodiscard]] std::optional<WallTime> time_at_open() const { return time_at_open_; }
  void note_time(WallTime now) const;

 private:
  struct Shared;

  explicit Store(const std::string& directory);
  Result<NewFile> write(std::string_view temporary, const std::string& path, std::string_view bytes) const;
  [[nodiscard]] std::string lock_path() const { return directory_ + "/lock"; }
  Result<> make_folder(const std::string& path) const;
  Result<> share(int fd, mode_t mode, const std::string& path) const;
  [[nodiscard]] std::string path_of(std::string_view name) const;

  std::string directory_;
  std::string profiles_;
  gid_t group_;
  std::optional<WallTime> time_at_open_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace wick
