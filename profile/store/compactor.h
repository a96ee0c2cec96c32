// Brings the store within its limits: deletes what is too old, merges what is due, and where room is short
// merges early before it deletes. docs/reference/storage.md has the rules. One thread uses it.
//
// Another program can fill the disk, and that is when the history is wanted. So for the disk's reserve of
// free space the store gives up only as much as it has grown since the reserve was last whole.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "profile/store/merge_plan.h"
#include "profile/store/protected_store.h"

namespace wick {

struct StoreLimits {
  uint64_t max_size = UINT64_MAX;
  std::chrono::seconds max_age = std::chrono::seconds::max();
  size_t memory = size_t{32} << 20;  // Of a merge. A merged file takes at most an eighth of it.
};

struct CompactionCounts {
  uint64_t merges = 0;
  uint64_t deleted_for_room = 0;  // Before their max_age.
  // As last counted:
  uint64_t stored_bytes = 0;
  uint64_t kept_bytes = 0;
  uint64_t unmergeable = 0;
};

class Compactor {
 public:
  struct Hooks {
    std::function<bool()> go_on = [] { return true; };             // Asked often. False ends the run.
    std::function<bool()> may_merge_by_age = [] { return true; };  // Merging for room is never put off.
    std::function<void(size_t)> merging = [](size_t) {};  // The memory that a merge may take, and 0 after it.
    // At the start of a run, after each merge, and at its end.
    std::function<void(const CompactionCounts&)> counted = [](const CompactionCounts&) {};
    // At the end of a run, since listing a month takes longer than all else in most runs.
    std::function<void(std::span<const StoredProfile>)> left = [](auto) {};
    std::function<void(const Error&)> warn = [](const Error&) {};  // Once for each file that is left alone.
  };

  Compactor(ProtectedStore& store, Hooks hooks) : store_(store), hooks_(std::move(hooks)) {}

  // Files age by `now`, and `wall` is the clock that names new windows. Goes on past a failure, so that room
  // is made even if nothing can be written, and returns the first.
  Result<> run(const StoreLimits& limits, WallTime now, WallTime wall);

  [[nodiscard]] const CompactionCounts& counts() const { return counts_; }

 private:
  Result<> delete_old();
  Result<> merge_for_size();
  Result<> delete_for_size();
  Result<> stop_growing();
  Result<> delete_for_room(const std::function<bool(const StoredProfile&, uint64_t freed)>& is_enough);
  Result<> merge_by_age();
  Result<> merge(const MergePlan& plan, size_t max_bytes);
  Result<bool> remove(const StoredProfile& profile);
  void leave_alone(const StoredProfile& profile, const Error& error);
  void guard_reserve();
  [[nodiscard]] uint64_t excess_bytes() const;
  [[nodiscard]] uint64_t growth() const;
  [[nodiscard]] std::chrono::nanoseconds distance_of(WallTime time) const;
  [[nodiscard]] bool is_of_newest_day(const StoredProfile& profile) const;
  [[nodiscard]] size_t early_file_bytes(const MergePlan& plan) const;
  [[nodiscard]] MergeRules rules() const;
  [[nodiscard]] MergeRules rules_sparing(uint64_t room) const;
  void count();

  ProtectedStore& store_;
  Hooks hooks_;
  CompactionCounts counts_;
  std::map<std::string, size_t> left_alone_;   // By name: the memory up to which it cannot be merged.
  std::optional<uint64_t> size_with_reserve_;  // When the reserve was last whole, or else at the first run.

  // Of the run under way.
  StoreLimits limits_;
  WallTime now_;
  WallTime wall_;
  std::vector<StoredProfile> profiles_;
  KeptRanges kept_;
  KeptRanges triggered_;
  std::string newest_;
};

}  // namespace wick
