// Where profiles come from: a file, a store's folder or a daemon. A source lists what it holds and reads it.
// It chooses and decodes nothing, and keeps no state between calls, so any thread may use it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/query/query.h"
#include "base/result.h"
#include "profile/store/stored_profile.h"
#include "summaries/folder.h"

namespace wick {

// The code of an error about a file that was merged or deleted since it was listed. No errno has this value.
inline constexpr int kFileIsGone = -1;

template <typename T>
bool is_gone(const Result<T>& result) {
  return !result && result.error().code == kFileIsGone;
}

class ProfileSource {
 public:
  struct Traits {
    std::optional<std::string> host;  // The label that its samples get. Empty is each profile's own host.
    bool is_named_file = false;       // The user asked for this very file.
    bool is_store = false;            // Unlike a recording, it should go on to the present.
    bool is_one_stream = false;       // If one file cannot be read, no other can.
    bool lists_by_time = false;       // list_range() leaves out what the range cannot need.
    bool is_remote = false;
  };

  struct Listing {
    std::vector<StoredProfile> files;
    std::string open_window;  // As pprof, or empty. None of it is in `files`.
  };

  explicit ProfileSource(Traits given) : traits(std::move(given)) {}
  virtual ~ProfileSource() = default;

  // The oldest first, with each window in one file. A file that no store named has no name here, and no time.
  [[nodiscard]] virtual Result<std::vector<StoredProfile>> list() const = 0;

  // At least what lies in the range.
  [[nodiscard]] virtual Result<Listing> list_range(const TimeRange&) const {
    return Listing{WICK_TRY(list())};
  }

  // The bytes of a listed file.
  [[nodiscard]] virtual Result<std::string> read(const StoredProfile& file) const = 0;

  // None if they cannot be listed, since a query can do without.
  [[nodiscard]] virtual std::vector<StoredSummary> list_summaries() const { return {}; }
  // This or a reading fails with ENOENT if the summary was replaced since it was listed.
  [[nodiscard]] virtual Result<ReadSummary> open_summary(const std::string&) const {
    return damaged_summary();
  }

  // What messages call it, which for a file on this host is its path.
  [[nodiscard]] virtual std::string path_of(const StoredProfile& file) const = 0;

  Traits traits;
};

using ProfileSources = std::vector<std::unique_ptr<const ProfileSource>>;

}  // namespace wick
