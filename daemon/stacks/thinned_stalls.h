// Stacks for the stalls that got no walk, since there were too many at their place. They take after those
// that did. Runs on the loop's thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "daemon/stacks/drain.h"

namespace wick {

const std::shared_ptr<const Stack>& stack_not_read();

// For stalls that have ended.
class ThinnedStalls {
 public:
  // Gives each sum the stacks and the waker of the last stall that was kept at its place, and the subject
  // too if all that were kept there had the same.
  void complete(std::span<Count> counts, std::chrono::steady_clock::time_point now);

 private:
  struct Kept {
    std::chrono::steady_clock::time_point time;
    Count count;
    bool has_one_subject = true;
    bool is_used = false;
  };

  absl::flat_hash_map<uint64_t, Kept> last_kept_;  // By place.
  std::chrono::steady_clock::time_point next_tidying_;
};

// For open ones. Divides the thinned among `records` between the stacks that `counts` have at their places,
// and appends a sum for each stack and each second in which some began.
void add_crowds(std::vector<Count>& counts, std::span<const wick_open_count_record> records);

}  // namespace wick
