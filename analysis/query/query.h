// What to look at. Every analysis takes the same query, and an empty one selects everything.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace wick {

// From `since` up to, and not including, `until`. In whole seconds, as the `time` label is.
struct TimeRange {
  std::optional<std::chrono::sys_seconds> since;
  std::optional<std::chrono::sys_seconds> until;

  [[nodiscard]] bool is_bounded() const { return since || until; }
  // The bounds, or the ends of the time that a profile can hold.
  [[nodiscard]] WallTime first() const;
  [[nodiscard]] WallTime last() const;
  [[nodiscard]] bool overlaps(WallTime start, std::chrono::nanoseconds duration) const;
};

// A sample must meet one plain condition for each key that has any, and every negated one.
struct LabelCondition {
  std::string key;
  std::string pattern;  // The value, or a glob.
  bool negated = false;

  // As --label takes it.
  [[nodiscard]] std::string text() const { return key + (negated ? "!=" : "=") + pattern; }
};

struct Query {
  TimeRange range;
  std::string metric;  // Empty: the default column of the first profile.
  std::vector<LabelCondition> labels;
  bool no_parked = false;  // Leaves out the blocked time of threads that wait for work.

  // RE2 patterns, searched for in a frame's function, source file and module path.
  std::string focus;   // Keeps only the stacks with a matching frame.
  std::string ignore;  // Drops the stacks with a matching frame.
  std::string hide;    // Drops the matching frames, and the stacks that have no others.
};

}  // namespace wick
