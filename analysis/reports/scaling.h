// By how much a baseline is scaled before it is compared, and why.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "analysis/reports/diff_side.h"
#include "base/result.h"

namespace wick {

// What the user asked for.
enum class ScaleOption : uint8_t { kAutomatic, kTime, kNone, kShares };

// As --scale takes them.
inline constexpr std::array<std::string_view, 3> kScaleOptions{"auto", "time", "none"};
Result<ScaleOption> parse_scale_option(std::string_view text);

enum class ScaledBy : uint8_t { kDuration, kTotal, kNone, kRuns };

enum class ScaleReason : uint8_t {
  kAsked,
  kStretches,   // Neither side is made of whole runs of a command.
  kMixed,       // One is.
  kUnknown,     // Both may be, and neither says.
  kRuns,        // Both are. A slower run is a longer one, so a rate would hide the change.
  kLevel,       // Whatever was asked, it is not divided by time.
  kNoDuration,  // A side has no recorded time.
};

struct Scaling {
  ScaledBy by = ScaledBy::kNone;
  ScaleReason reason = ScaleReason::kAsked;
  double factor = 1;
  // The factor by which getting a CPU more or less often changed every row. 1 if it did not.
  double contention = 1;
};

Scaling choose_scaling(const DiffSide& base, const DiffSide& now, ScaleOption option);

}  // namespace wick
