// Stalls as rows of a profile.
//
// A row with the label `stall` is one event. Its stretch and its value are the part that lies in this window,
// so it adds up like any other row. A stall that crosses a window's end has a row in each window: all but the
// last have `ongoing`, and all but the first `began_us`. Only the last can know the waker. The thread and the
// start identify a stall.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "profile/profile.h"

namespace wick {

enum class StallKind : uint8_t { kBlocked, kRunqueue, kRunning };
inline constexpr std::array<std::string_view, 3> kStallKindNames = {"blocked", "runqueue", "running"};

constexpr std::string_view name_of(StallKind kind) { return kStallKindNames[static_cast<size_t>(kind)]; }
std::optional<StallKind> stall_kind(std::string_view name);

// A runtime's own reason for a stall. Where the rows of one stall differ, the longest decides.
enum class Pause : uint8_t { kNone, kSafepoint, kGc };
inline constexpr std::array<std::string_view, 3> kPauseNames = {"", "safepoint", "gc"};

constexpr std::string_view name_of(Pause pause) { return kPauseNames[static_cast<size_t>(pause)]; }
Pause pause_named(std::string_view name);

// What a label set says of its rows.
struct StallLabels {
  StallKind kind = StallKind::kBlocked;
  int64_t pid = 0;
  int64_t tid = 0;
  std::optional<WallTime> began;
  bool is_ongoing = false;
  Pause pause = Pause::kNone;

  // Of the whole stall.
  [[nodiscard]] WallTime start_of(const Sample& row) const { return began.value_or(row.stretch().first); }
};

// Nothing if its rows are sums.
std::optional<StallLabels> stall_labels(const Profile& profile, LabelSetId labels);

// Which rows of a profile are stalls.
class StallRows {
 public:
  explicit StallRows(const Profile& profile);

  [[nodiscard]] bool has(const Sample& row) const { return of(row) != nullptr; }

  // Null if the row is none.
  [[nodiscard]] const StallLabels* of(const Sample& row) const {
    if (labels_.empty() || !row.has_time() || !row.has_fine_time()) return nullptr;
    const std::optional<StallLabels>& stall = labels_[row.labels];
    return stall ? &*stall : nullptr;
  }

 private:
  std::vector<std::optional<StallLabels>> labels_;  // By label set. Empty if there are no stalls.
};

}  // namespace wick
