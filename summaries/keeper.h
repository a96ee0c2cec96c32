// Brings the summaries of a folder up to date, the newest day first, for the daemon and for `wick index`.
//
// A summary is renamed into place before those that it replaces are deleted. Nothing is synced, since what a
// power cut damages fails its checksum. It is no more readable than its profiles. One thread uses a keeper,
// and one keeper at a time works in a folder.
#pragma once

#include <atomic>
#include <map>

#include "summaries/plan.h"

namespace wick {

struct SummaryCounts {
  uint64_t summaries = 0;
  uint64_t bytes = 0;
  uint64_t lacking = 0;   // Profiles that none has.
  uint64_t unsuited = 0;  // Profiles that queries have to read, such as heap traces and damaged ones.
  uint64_t made = 0;      // Profiles that the last run summarized.
};

class SummaryKeeper {
 public:
  struct Options {
    size_t memory = size_t{32} << 20;  // Of a thread.
    uint64_t max_bytes = UINT64_MAX;   // The oldest days go without.
    unsigned threads = 1;
    // It waits for another keeper, and leaves nothing for later. Otherwise it lets a few files gather.
    bool finishes = false;
    bool has_room = true;  // On the disk. Without it nothing is written, and a stale summary is deleted.
  };

  // With several threads, any of them calls these.
  struct Hooks {
    std::function<bool()> go_on = [] { return true; };       // Asked often. False ends the run.
    std::function<bool()> may_write = [] { return true; };   // Before each step. False puts it off.
    std::function<void(size_t)> summarized = [](size_t) {};  // So many profiles have one now.
    std::function<void()> waiting = [] {};                   // For another keeper.
  };

  SummaryKeeper(std::string folder, Hooks hooks) : folder_(std::move(folder)), hooks_(std::move(hooks)) {}

  // `files` is the folder's listing. The counts hold even after a failure.
  Result<> run(std::span<const StoredProfile> files, const Options& options, WallTime now);

  [[nodiscard]] const SummaryCounts& counts() const { return counts_; }

 private:
  struct Day {
    std::vector<KnownSummary> summaries;
    std::vector<StoredProfile> lacking;
    StoredProfile newest;  // By the time at which it was written.
  };

  Result<> work(std::span<const StoredProfile> files);
  Result<bool> lock();
  void look();
  void assign(std::span<const StoredProfile> files);
  void limit_size();
  Result<> update(Day& day);
  Result<> add_batch(Day& day, size_t count);
  Result<> merge(Day& day, std::vector<size_t> group);
  Result<> store(Day& day, const std::string& bytes);
  void remove(const StoredSummary& summary) const;

  std::string folder_;
  Hooks hooks_;
  SummaryCounts counts_;
  std::map<WallTime, Day, std::greater<>> days_;
  WallTime first_day_;  // Of those that there is room for.

  // Of the run under way.
  Options options_;
  WallTime now_;
  Fd lock_;  // The summaries' folder.
  std::atomic<size_t> made_ = 0;
  std::atomic<size_t> done_ = 0;
};

}  // namespace wick
