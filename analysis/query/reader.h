// Gives an analysis the profiles that a query selects. Every command and every route of the server reads
// through this: it opens the sources, has a ReadPlan fetch their files, decodes and filters those on other
// cores, and hands them over in order on the caller's thread.
#pragma once

#include <functional>

#include "analysis/query/needs.h"
#include "analysis/query/query.h"
#include "base/result.h"
#include "control/daemon_link.h"
#include "profile/profile.h"

namespace wick {

class ReadCache;
struct Readings;

// The samples to analyse, and how to tell whoever asked.
struct Input {
  Daemons daemons;
  std::vector<std::string> paths;  // Files, folders, or "-" for standard input. With none, the daemons.
  Query query;
  bool needs_named_files = false;  // A damaged one is then an error even among others.
  bool opens_on_leak = false;      // Makes memory in use the default metric of a recording of the heap.
  bool hides_the_rest = false;     // What the filters leave out is not even shown as a cause.
  std::function<void(const Error&)> warn;
  std::function<Result<>()> check_wanted;  // If there is one, its failure ends the reading.
  // The rows of sizes and exits are left out, unless they are the metric or this is set.
  bool keeps_process_rows = false;
  VisitProfile visit_processes;  // If there is one, it gets each profile before that, in order.
  std::optional<Needs> needs;    // Without them, no summary is used.
  bool is_compared = false;      // So that the noise of its rows is needed.
  std::shared_ptr<ReadCache> cache;
  std::function<void(size_t done, size_t files)> progress;  // Of each source.
};

// What only the reading knows, since an analysis never sees it.
struct Omissions {
  bool has_earlier_snapshots = false;  // Of a level.
  int64_t parked = 0;                  // Blocked time of parked threads among the selected samples.
  bool parked_is_left_out = false;
  size_t skipped = 0;  // Files that could not be read.
  TimeRange range;     // That was asked for.
  TimeRange due;       // What the profiles should cover: that range, as far as it has passed.
  FrameLevel folded = FrameLevel::kAll;  // The query's, if it has changed a stack that has the metric.
};

using VisitSnapshots = std::function<Result<>(const Profile&, const Readings&)>;

// Calls `visit` with each profile in the time range, filtered by the query, in order and on this thread. If
// there is none, warns what range there is. Equal rows of a profile may differ in their ids.
//
// A path that the user named must exist. A damaged file is skipped with a warning, so that it does not hide
// the rest, unless there is no other.
//
// Of a level, `visit` sees only the latest snapshot or moment, for which a profile may have to come late.
// `visit_snapshots` gets each profile before that, with all that it has.
Result<Omissions> read_input(const Input& input, const VisitProfile& visit,
                             const VisitSnapshots& visit_snapshots = nullptr);

// Into anything that has add(profile), and perhaps needs(), add_snapshots(profile, readings) or
// add_processes(profile). One with kNeedsAllFrames has rules that look at them, and gets none folded.
template <typename Analysis>
Result<Omissions> read_into(const Input& given, Analysis& analysis) {
  Input input = given;  // NOLINT(performance-unnecessary-copy-initialization): only some analyses change it.
  if constexpr (requires { &Analysis::add_processes; })
    input.visit_processes = std::bind_front(&Analysis::add_processes, &analysis);
  if constexpr (requires { &Analysis::needs; }) input.needs = analysis.needs();
  if constexpr (requires { Analysis::kNeedsAllFrames; }) input.query.frames = FrameLevel::kAll;
  VisitSnapshots snapshots;
  if constexpr (requires { &Analysis::add_snapshots; })
    snapshots = std::bind_front(&Analysis::add_snapshots, &analysis);
  return read_input(input, std::bind_front(&Analysis::add, &analysis), snapshots);
}

// Why nothing was selected, and what to try. `profiles` is how many were visited.
Error explain_empty(const Input& input, size_t profiles);

// For a function that was not found: says that it may have been folded.
Error mention_folding(Error error, const Omissions& omissions);

}  // namespace wick
