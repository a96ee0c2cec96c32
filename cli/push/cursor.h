// What has been pushed, in a journal that survives a kill at any moment.
//
// It names windows and not a time, since files are merged and clocks step back. Its lines are
//
//   window ID END_NS   all of it was acknowledged, refused for good, or from before the first start
//   part FILE ID       likewise, of a file that is not finished
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <set>
#include <string>

#include "base/fd.h"
#include "profile/store/sources.h"

namespace wick {

class PushCursor {
 public:
  // Makes the folder, and locks the journal of this kind of store.
  static Result<PushCursor> open(const std::string& folder, std::string_view store);

  // Until the first save().
  [[nodiscard]] bool is_new() const { return !journal_; }

  // The end of a window that is done.
  [[nodiscard]] std::optional<WallTime> find(uint64_t window) const;
  [[nodiscard]] std::optional<WallTime> newest() const;
  [[nodiscard]] std::set<uint64_t> parts_of(uint64_t file) const;

  Result<> add_part(uint64_t file, uint64_t part);
  Result<> add_file(uint64_t file, const Sources& windows, WallTime end);

  // Rewrites the journal if it is new or mostly stale, without the windows that ended before `oldest`.
  // Forgets the parts of all files but the `unfinished`.
  Result<> save(WallTime oldest, const std::set<uint64_t>& unfinished);

 private:
  Result<> load();
  Result<> append(const std::string& lines);
  Result<> rewrite();

  std::string path_;
  Fd lock_;
  Fd journal_;
  size_t lines_ = 0;
  absl::flat_hash_map<uint64_t, WallTime> windows_;
  std::set<std::pair<uint64_t, uint64_t>> parts_;
};

}  // namespace wick
