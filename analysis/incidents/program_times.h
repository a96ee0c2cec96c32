// Where each program's time went, in cells of time, over any number of profiles.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <optional>

#include "analysis/reports/stalls_stack.h"

namespace wick {

// Parked threads are in none of the waits.
enum class Measure : uint8_t { kCpu, kShortWaits, kStalls, kOverruns, kPauses, kRunqueue, kThrottled };

// All processes of one name, so that a restart keeps its past.
struct Program {
  std::string host;
  std::string comm;
  auto operator<=>(const Program&) const = default;
};

struct LongestStall {
  TimeSpan span;
  int64_t tid = 0;
  bool is_ongoing = false;
  bool has_holder = false;
  bool has_timed_out = false;
};

class ProgramTimes {
 public:
  using Cells = absl::flat_hash_map<int64_t, std::chrono::nanoseconds>;
  struct Series {
    Cells amounts;
    absl::flat_hash_map<int64_t, LongestStall> longest;  // By the cell in which it was last seen.
  };
  // With a function of the program's own code, or none for the whole program. CPU time has both.
  using Key = std::pair<Measure, std::string_view>;
  struct Times {
    WallTime first_seen = WallTime::max();
    absl::flat_hash_map<Key, Series> series;
    absl::flat_hash_set<uint64_t> parked_places;
  };

  // Cell 0 begins at `origin`, or else with the first profile.
  explicit ProgramTimes(std::optional<WallTime> origin) : origin_(origin) {}

  void add(const Profile& profile);

  // A second, or as many as it takes to have at most 2,048 cells.
  [[nodiscard]] std::chrono::nanoseconds step() const { return step_; }
  [[nodiscard]] int64_t cell_of(WallTime time) const;
  [[nodiscard]] WallTime start_of(int64_t cell) const { return origin_.value_or(WallTime()) + cell * step_; }
  [[nodiscard]] TimeSpan span() const { return span_; }

  [[nodiscard]] const std::map<std::string, Cells>& recorded() const { return recorded_; }  // By host.
  [[nodiscard]] const std::map<Program, Times>& programs() const { return programs_; }
  // Whether there were too many, so that later ones count only for their programs.
  [[nodiscard]] bool lacks_functions() const { return lacks_functions_; }

 private:
  void make_room(TimeSpan span);
  void spread(TimeSpan span, int64_t amount, Cells& cells) const;
  Series& series_of(Times& times, Key key);

  std::optional<WallTime> origin_;
  std::chrono::nanoseconds step_ = std::chrono::seconds(1);
  TimeSpan span_{WallTime::max(), WallTime::min()};
  std::map<std::string, Cells> recorded_;
  std::map<Program, Times> programs_;
  size_t series_count_ = 0;
  bool lacks_functions_ = false;
  StallStacks stacks_;
};

}  // namespace wick
