// Cuts a profile down to what a query selects. Each stack, location and label set is judged once.
//
// The tables keep their ids, so they may hold rows that no sample uses any more.
//
// A time range cuts the values and the times of a row, by the rules in range_cut.h. A stall is the exception:
// only its value is cut, so that stretch() still says when it began and ended in its window. Whoever places
// that value in time takes `range.part_of(row.stretch())`, which is right for any row with a fine time.
// Whoever saves the rows calls cut_stalls(). A range must not be applied twice without that.
#pragma once

#include <memory>

#include "analysis/query/query.h"
#include "base/result.h"
#include "profile/profile.h"

namespace re2 {
class RE2;
}

namespace wick {

class Filter {
 public:
  // Fails on a pattern that is no regular expression.
  static Result<Filter> compile(const Query& query);

  // False if the profile lies outside the time range, so that its header and losses do not count either.
  // If only some of its rows reach into the range, it keeps those, with no length and no losses.
  // A wait that lies partly in the range keeps its share, and the shares of adjacent ranges add up exactly.
  // Adds to `parked` the selected blocked time of parked threads, whether the query leaves it out or not.
  bool apply(Profile& profile, int64_t* parked = nullptr) const;

  // The parts of that, for the rows of summaries.
  struct Matches {
    bool focus = false;
    bool ignore = false;
  };
  [[nodiscard]] std::vector<bool> select_label_sets(const Profile& profile) const;
  [[nodiscard]] bool looks_at_frames() const { return focus_ || ignore_; }
  [[nodiscard]] Matches matches(std::string_view text) const;  // A function, a source file or a module.
  [[nodiscard]] bool passes(Matches stack) const { return (stack.focus || !focus_) && !stack.ignore; }
  [[nodiscard]] FrameLevel frames() const { return frames_; }
  [[nodiscard]] bool has_range() const { return range_.is_bounded(); }
  [[nodiscard]] bool leaves_out_parked() const { return no_parked_; }
  [[nodiscard]] bool spares_processes() const { return spares_processes_; }

 private:
  using Pattern = std::shared_ptr<const re2::RE2>;  // Null where the query has none.

  Filter() = default;
  [[nodiscard]] std::vector<bool> select_stacks(Profile& profile) const;

  TimeRange range_;
  std::vector<LabelCondition> labels_;
  bool no_parked_ = false;
  bool spares_processes_ = false;
  Pattern focus_;
  Pattern ignore_;
  Pattern hide_;
  FrameLevel frames_ = FrameLevel::kAll;
};

}  // namespace wick
