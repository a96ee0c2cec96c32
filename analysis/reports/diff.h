// What changed between two sets of profiles, and which changes are more than noise.
//
// docs/reports.md gives the test and its reasons.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/reports/diff_side.h"
#include "analysis/reports/judge.h"
#include "analysis/reports/scaling.h"
#include "base/result.h"

namespace wick {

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
