// Cuts a decoded file down to what an input selects. That is the slow step after decoding, for any thread.
#pragma once

#include <atomic>

#include "analysis/query/filter.h"
#include "analysis/query/reader.h"

namespace wick {

struct Selected {
  Profile profile;
  bool is_window = false;  // One of the daemon's files.
  bool is_in_range = false;
  bool is_whole = false;
  int64_t parked = 0;  // As for Filter::apply().
  std::optional<uint32_t> runs;
  std::optional<Profile> processes;  // For Input::visit_processes, if that is not `profile`.
};

struct Origin {
  std::optional<std::string> host;  // As in ProfileSource::Traits.
  bool is_stored = false;
  std::chrono::nanoseconds step{};  // SummaryFinder::step().
};

class Selector {
 public:
  // The input must outlive it.
  static Result<Selector> compile(const Input& input);

  // Times and labels choose among snapshots. A filter of stacks only looks into the latest: a leak that has
  // been fixed must not come back with --focus. So a profile with snapshots needs select_stacks() afterwards.
  [[nodiscard]] Selected select(Profile profile, const Origin& origin) const;
  void select_stacks(Selected& selected) const { stacks_.apply(selected.profile, &selected.parked); }

  // Telling parked threads is slow.
  void stop_counting_parked() { *counts_parked_ = false; }
  [[nodiscard]] bool counts_parked() const { return *counts_parked_; }

  [[nodiscard]] const Filter& filter() const { return all_; }

 private:
  Selector(const Input& input, Filter times, Filter processes, Filter stacks, Filter all);
  [[nodiscard]] std::optional<Profile> as_if_summarized(Profile profile, const Origin& origin) const;

  const Input& input_;
  Filter times_;
  Filter processes_;
  Filter stacks_;
  Filter all_;
  std::unique_ptr<std::atomic<bool>> counts_parked_ = std::make_unique<std::atomic<bool>>(true);
};

}  // namespace wick
