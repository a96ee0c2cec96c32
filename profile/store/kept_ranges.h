// The time ranges that are protected, and their files: a user's from merging and deletion, and a trigger's
// from merging alone.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/store/stored_profile.h"

namespace wick {

inline constexpr size_t kMaxKeptRanges = 100;
inline constexpr size_t kMaxNoteBytes = 200;

inline constexpr std::chrono::minutes kKeptAroundTrigger{5};
inline constexpr std::chrono::days kTriggerLife{14};

// In the store's directory.
inline constexpr std::string_view kKeptFile = "kept";
inline constexpr std::string_view kTriggeredFile = "triggered";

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

// Of triggers' ranges, the newest that have not expired and whose files take at most `room`.
KeptRanges within_limits(KeptRanges triggered, std::span<const StoredProfile> profiles, WallTime now,
                         uint64_t room);

// Fails with ENOENT if there is no file.
Result<KeptRanges> load_kept_ranges(const std::string& directory, std::string_view name = kKeptFile);
Result<> save_kept_ranges(const std::string& directory, const KeptRanges& ranges,
                          std::string_view name = kKeptFile);
bool has_kept_file(const std::string& directory);

}  // namespace wick
