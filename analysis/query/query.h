// What to look at. Every analysis takes the same query, and an empty one selects everything.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "analysis/query/frame_level.h"
#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// From `since` up to, and not including, `until`.
struct TimeRange {
  std::optional<WallTime> since;
  std::optional<WallTime> until;

  [[nodiscard]] bool is_bounded() const { return since || until; }
  // Whether it begins or ends within a second.
  [[nodiscard]] bool has_fraction() const;
  // The bounds, or the ends of the time that a profile can hold.
  [[nodiscard]] WallTime first() const;
  [[nodiscard]] WallTime last() const;
  [[nodiscard]] bool overlaps(WallTime start, std::chrono::nanoseconds duration) const;
  // What it has of `span`. The length is 0 if that is nothing.
  [[nodiscard]] TimeSpan part_of(TimeSpan span) const;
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
  std::string focus;              // Keeps only the stacks with a matching frame.
  std::string ignore;             // Drops the stacks with a matching frame.
  std::string hide;               // Drops the matching frames, and the stacks that have no others.
  bool spares_processes = false;  // Those three leave the rows of sizes and exits alone.

  FrameLevel frames = FrameLevel::kAll;  // It selects no samples, and the filters see what it folds.
};

// A query as it is typed. The command line and the viewer's URLs both fill it.
struct QueryArguments {
  std::string since;
  std::string until;
  std::string metric;
  std::vector<std::string> pids;
  std::vector<std::string> comms;
  std::vector<std::string> labels;
  bool no_parked = false;
  std::string focus;
  std::string ignore;
  std::string hide;
  std::string frames;  // Empty is `all`.
};

// Widens the range to whole seconds, unless either end is written with a fraction of one. For the daemon, a
// range without a start is five minutes long.
Result<Query> parse_query(const QueryArguments& arguments, bool asks_daemon, WallTime now);

}  // namespace wick
