// What changed between two sets of profiles, and which changes are more than noise.
//
// docs/reports.md gives the test and its reasons.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/diff_side.h"
#include "analysis/judge.h"
#include "base/result.h"

namespace wick {

// What the baseline is scaled by.
enum class Scaling : uint8_t { duration, total, none, snapshots };

enum class Presence : uint8_t { both, appeared, vanished };

struct DiffRow {
  std::string name;
  int64_t base = 0;  // Scaled.
  int64_t now = 0;
  int64_t delta = 0;
  bool is_significant = false;
  Presence presence = Presence::both;  // Anywhere in a stack.
  int64_t total = 0;                   // With its callees, on the side where that is more.
};

struct DiffTable {
  Scaling scaling = Scaling::duration;  // `none` where the durations mean nothing.
  double scale = 1;
  // The factor by which getting a CPU more or less often changed every row. 1 if it did not.
  double contention = 1;
  Judge judge;
  DiffRow sum;
  std::vector<DiffRow> rows;  // The significant first, then by the size of the change.
};

struct Comparison {
  bool with_callees = false;  // Compares rows' totals instead of their own amounts.
  Scaling scaling = Scaling::duration;
};

// Fails if the sides' metrics have different units.
Result<DiffTable> compare(const DiffSide& base, const DiffSide& now, const Comparison& comparison);

}  // namespace wick
