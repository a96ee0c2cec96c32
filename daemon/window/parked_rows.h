// Gives a window's rows the labels `pause` and `parked`, from what this and earlier windows show. Runs on
// the window's thread.
//
// The open window has no such labels, since a later wait can change a verdict. Only a window that has been
// stored is learnt from, so no query changes what is stored.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <vector>

#include "bpf/shared.h"
#include "runtimes/parked/wait_history.h"

namespace wick {

class ParkedRows {
 public:
  void label(Profile& profile) const;

  // For a window that is about to lose rows.
  void label_to_resample(Profile& window);

  // For a blocked stall that gets a row.
  void note_place(uint32_t tid, const wick_stall& stall);

  // Calls `store` while `window` has the labels, and takes them off again. Returns what `store` does: whether
  // the window has ended.
  bool label_to_store(Profile& window, const std::function<bool()>& store);

  // As in bpf/places.bpf.h: those that had stalls in the last stored window, and lately only parked ones.
  [[nodiscard]] const std::vector<uint64_t>& parked_places() const { return parked_places_; }
  [[nodiscard]] size_t memory_bytes() const { return 32 * (places_.capacity() + seen_.capacity()); }

 private:
  void judge_places(const Profile& window);

  WaitHistory history_;
  // By thread and start, in microseconds.
  absl::flat_hash_map<std::pair<int64_t, int64_t>, uint64_t> places_;
  absl::flat_hash_set<uint64_t> seen_;
  std::vector<WallTime> last_real_ = std::vector<WallTime>(WICK_PARKED_PLACES);  // Places share these.
  std::vector<uint64_t> parked_places_;
};

// For a window whose daemon is gone, with its history. `previous` is the open file of the window just before,
// or -1. That is read within `memory`, and passed over if it cannot be. A stall that goes on from there keeps
// its verdict.
void label_recovered(Profile& window, int previous, size_t memory);

}  // namespace wick
