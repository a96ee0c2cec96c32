// The time ranges that are protected from merging and deletion, and their file, DIRECTORY/kept.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/store/stored_profile.h"

namespace wick {

inline constexpr size_t kMaxKeptRanges = 100;
inline constexpr size_t kMaxNoteBytes = 200;

struct KeptRange {
  uint32_t id = 0;
  WallTime since;  // Whole seconds.
  WallTime until;
  std::string note;  // Printable.

  [[nodiscard]] bool protects(const StoredProfile& profile) const {
    return profile.start < until && (profile.start >= since || profile.end() > since);
  }
  bool operator==(const KeptRange&) const = default;
};

using KeptRanges = std::vector<KeptRange>;

bool is_kept(const KeptRanges& ranges, const StoredProfile& profile);

// Widens the range to whole seconds and gives it an id. One that is there already is returned as it is.
Result<KeptRange> add_range(KeptRanges& ranges, WallTime since, WallTime until, std::string_view note);

// Fails with ENOENT if there is no file.
Result<KeptRanges> load_kept_ranges(const std::string& directory);
Result<> save_kept_ranges(const std::string& directory, const KeptRanges& ranges);
bool has_kept_file(const std::string& directory);

}  // namespace wick
