// Each thread's stacks over time, on one grid of steps, over any number of profiles.
//
// A row is spread evenly over the stretch that it is known to lie in, so the sums are exact. The step is no
// finer than the finest row, and grows where long waits would otherwise be cut into too many pieces.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/query/query.h"
#include "analysis/reports/frame_tree.h"
#include "profile/metric.h"

namespace wick {

struct ThreadSample {
  WallTime start;  // Of its step.
  uint32_t stack = 0;
  int64_t amount = 0;
};

struct SampledThread {
  std::string host;  // Where several were read.
  int64_t pid = 0;   // Either is 0 if it is not known.
  int64_t tid = 0;
  std::string comm;  // The latest names.
  std::string name;
  std::vector<ThreadSample> samples;  // In time order. A stack is in each step once.
};

struct ThreadTable {
  TimeSpan span;  // It starts at the Unix epoch if no profile has a time.
  std::chrono::nanoseconds step{};
  int64_t spread = 0;  // The part of the total whose time is known less closely than that.
  std::vector<SampledThread> threads;
};

class ThreadSamples {
 public:
  // The stacks go into `frames`, which must outlive this.
  ThreadSamples(const Query& query, FrameTree& frames)
      : metric_(query.metric), range_(query.range), frames_(frames) {}

  Result<> add(const Profile& profile);

  // The index of a thread in the table, to which it is added if it has no samples. Where only one host was
  // read, that need not be named.
  uint32_t add_thread(SampledThread named);

  Result<ThreadTable> finish() &&;

 private:
  struct Row {
    TimeSpan span;  // Empty if its profile has no time.
    uint32_t thread = 0;
    uint32_t stack = 0;
    int64_t amount = 0;
    bool is_exact = false;  // It lasted all through its span.
  };

  uint32_t thread(const SampledThread& named);
  [[nodiscard]] std::chrono::nanoseconds choose_step() const;

  Metric metric_;
  TimeRange range_;
  FrameTree& frames_;
  std::vector<Row> rows_;
  std::optional<TimeSpan> span_;
  std::chrono::nanoseconds finest_ = std::chrono::nanoseconds::max();  // Of the rows' times.
  std::set<std::string> hosts_;
  std::vector<SampledThread> threads_;
  std::vector<WallTime> named_at_;  // By thread.
  // The host, the ids, and the names that stand in for missing ids.
  std::map<std::tuple<std::string, int64_t, int64_t, std::string, std::string>, uint32_t> thread_ids_;
};

}  // namespace wick
