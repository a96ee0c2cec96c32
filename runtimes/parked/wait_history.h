// Tells threads that are parked, waiting for work, from threads that are held up in the middle of it.
//
// Known frames settle some waits. For the rest it learns at which places each thread waits. The likeliest of
// them is where the thread waits for work, and every other wait is real: place_record.h has those rules.
// A copy learns on its own, so a query can use one and change nothing.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <chrono>
#include <cstdint>
#include <vector>

#include "profile/profile.h"
#include "runtimes/parked/place_record.h"

namespace wick {

class WaitHistory {
 public:
  // What is not seen for this long is forgotten, and sooner where there is more than the limits allow.
  static constexpr std::chrono::minutes kMemory{10};
  static constexpr size_t kMostThreads = 32'768;
  static constexpr size_t kMostPlaces = 8'192;

  // Learns from a profile that follows the earlier ones, and says for each of its rows whether it is parked:
  // blocked while waiting for work, or a running stall of a batch job, which never waits for work.
  std::vector<bool> judge(const Profile& profile);

  [[nodiscard]] size_t threads() const { return threads_.size(); }
  [[nodiscard]] size_t places() const { return records_.size(); }

 private:
  struct Row;
  using Keys = absl::InlinedVector<uint64_t, 4>;
  using Verdicts = absl::flat_hash_map<uint64_t, bool>;

  struct Thread {
    Keys places;
    WallTime last_seen;
    uint64_t held_at = 0;  // The place of a real wait that had not ended with the last profile.

    // What tells a batch job: it waits only for disks and pipes, and mostly runs.
    float in_pipes = 0;
    float in_overruns = 0;
    bool has_io = false;
    bool has_other_waits = false;
    [[nodiscard]] bool is_batch_job() const {
      return has_io && !has_other_waits && in_overruns > 10 * in_pipes;
    }
  };

  static Row read_labels(const Profile& profile, LabelSetId labels);
  void learn(const Row& row, const WaitPlace& place, const Sample& sample, int64_t amount);
  bool visit(Thread& thread, uint64_t key);
  void offer(Keys& keys, uint64_t key) const;
  [[nodiscard]] Verdicts weigh_places() const;
  bool is_parked(const Row& row, const WaitPlace& place, const Verdicts& verdicts) const;
  void forget();

  absl::flat_hash_map<uint64_t, Thread> threads_;
  absl::flat_hash_map<uint64_t, PlaceRecord> records_;
  WallTime now_;
};

}  // namespace wick
