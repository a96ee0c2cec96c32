// A Store and its kept ranges. Whatever takes a file away goes through here, so once keep() has returned no
// file of that range goes, not even to a merge that was under way. Any thread may call.
#pragma once

#include <mutex>
#include <span>

#include "profile/store/coarsen.h"
#include "profile/store/kept_ranges.h"
#include "profile/store/store.h"

namespace wick {

class ProtectedStore {
 public:
  explicit ProtectedStore(Store& store) : store_(store) {}

  [[nodiscard]] Store& store() const { return store_; }

  // Fails for as long as their file is damaged.
  Result<KeptRanges> ranges();

  // A change that cannot be written is an error, but holds until the daemon stops, and save() tries again.
  Result<KeptRange> keep(WallTime since, WallTime until, std::string_view note);
  Result<KeptRange> release(uint64_t id);

  // The ranges of triggers, which protect only from merging, and only while the compactor has room for them.
  // A damaged file of them counts as empty.
  KeptRanges triggered();
  Result<> add_triggered(WallTime time, std::string_view reason);
  Result<> limit_triggered(std::span<const StoredProfile> profiles, WallTime now, uint64_t room);

  // Writes the ranges if their file is behind or was deleted.
  Result<> save();

  // Fails with ETXTBSY on a kept file, and with ENOENT on one that is gone.
  Result<> remove(const StoredProfile& profile);

  // Puts `merged` in the place of `inputs`. Fails like remove, and has then changed nothing.
  Result<> replace(std::span<const StoredProfile> inputs, const MergedFile& merged);

 private:
  Result<> load();
  KeptRanges& load_triggered();
  Result<> write();
  Result<> write_change();
  Result<> check_removable(const StoredProfile& profile);

  Store& store_;
  std::mutex mutex_;
  KeptRanges ranges_;
  std::optional<KeptRanges> triggered_;
  bool is_loaded_ = false;
  bool is_saved_ = true;
};

}  // namespace wick
