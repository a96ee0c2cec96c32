// What changed between two sets of profiles, and which changes are more than noise.
//
// docs/reference/reports.md gives the test and its reasons.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/reports/diff_side.h"
#include "analysis/reports/judge.h"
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

// By how much a baseline is scaled before it is compared, and why.
struct Scaling {
  ScaledBy by = ScaledBy::kNone;
  ScaleReason reason = ScaleReason::kAsked;
  double factor = 1;
  // The factor by which getting a CPU more or less often changed every row. 1 if it did not.
  double contention = 1;
};

enum class Presence : uint8_t { kBoth, kAppeared, kVanished };

struct DiffRow {
  std::string name;
  int64_t base = 0;  // Scaled.
  int64_t now = 0;
  int64_t delta = 0;
  bool is_significant = false;
  Presence presence = Presence::kBoth;  // Anywhere in a stack.
  int64_t total = 0;                    // With its callees, on the side where that is more.
};

struct DiffTable {
  Scaling scaling;
  Judge judge;
  DiffRow sum;
  std::vector<DiffRow> rows;  // The significant first, then by the size of the change.
  Renames renames;
};

struct Comparison {
  bool with_callees = false;  // Compares rows' totals instead of their own amounts.
  ScaleOption scale = ScaleOption::kAutomatic;
};

// Fails if the sides' metrics have different units.
Result<DiffTable> compare(const DiffSide& base, const DiffSide& now, const Comparison& comparison);

}  // namespace wick
