// What an analysis looks at, so that the reader can take it from summaries where they have it exactly.
//
// The analysis then gets one profile for many files, which has sums and no stacks (Profile::summed). The
// stacks come apart from that, as trees that it adds up on other threads.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

class SummedRows;

// What a job on another thread leaves to do on the reader's.
using Finish = std::function<Result<>()>;

using VisitProfile = std::function<Result<>(const Profile&)>;

struct Needs {
  enum class Rows : uint8_t {
    kSums,
    kStalls,  // Only those, but for whole parked ones, which the stacks have the lengths of.
    // A profile for each file, with stalls, processes, and sums by the minute and by the program's own
    // function. Files without a summary are put into the same form, so that summaries change no finding.
    kCauses
  };
  Rows rows = Rows::kSums;

  std::vector<std::string> by;       // What its rows are named by, as for label_row_name().
  std::vector<std::string> metrics;  // That it adds up. An empty one is the query's.

  // If it places rows in time: the step that it takes at least for profiles that span so long. Summaries
  // answer for whole minutes, and processes are then as long_lives() leaves them.
  std::function<std::chrono::nanoseconds(std::chrono::nanoseconds)> step_for;

  // Each is called for one section after another, in no order and on any thread. It asks to be told of the
  // rows (SummedRows::listen), so that all share one scan. Either part may throw as SummaryBytes does.
  std::vector<std::function<Finish(const std::shared_ptr<SummedRows>&)>> stacks;

  // Over a long range, the stacks then lack their twigs (summaries/section.h), which is several times as
  // quick.
  bool may_be_rough = false;

  // They get what kStalls gives, beside the sums.
  std::vector<VisitProfile> stalls;
};

// For analyses that share a reading, and have no steps. Nothing if any of them needs the files.
inline std::optional<Needs> joined_needs(const std::vector<std::optional<Needs>>& all) {
  Needs sum;
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  for (const std::optional<Needs>& one : all) {
    if (!one) return std::nullopt;
    append(sum.by, one->by);
    append(sum.metrics, one->metrics);
    append(sum.stacks, one->stacks);
    append(sum.stalls, one->stalls);
  }
  return sum;
}

}  // namespace wick
