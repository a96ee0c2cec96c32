// When to search for which containers' names. It has no clock, thread or files.
//
// A container is searched for at once, and then after ever longer pauses, since a file may come after its
// first sample. Searches take at most 0.5% of a CPU, beyond what they have saved up. So when containers come
// faster, each search takes more of them, and reading a list of all does not make the cost quadratic.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/containers/name_slot.h"
#include "daemon/containers/search.h"

namespace wick {

class SearchQueue {
 public:
  using Time = std::chrono::steady_clock::time_point;

  static constexpr size_t kMostWaiting = 4096;

  struct Batch {
    std::vector<WantedNames> wanted;
    std::vector<std::pair<std::shared_ptr<NameSlot>, int>> slots;  // Each with its number of searches.
  };

  // False if too many are waiting.
  bool add(ContainerIds ids, std::shared_ptr<NameSlot> slot, Time now);

  // Nothing if none is waiting.
  [[nodiscard]] std::optional<Time> next_search() const;

  Batch take_due(Time now);

  // After a search that took this much CPU time. Returns the containers and pods that it gives up on.
  std::vector<WantedNames> finish(Batch batch, std::chrono::nanoseconds cost, Time now);

 private:
  struct Waiting {
    WantedNames wanted;
    std::shared_ptr<NameSlot> slot;
    int searches = 0;
  };

  std::multimap<Time, Waiting> waiting_;
  Time paid_until_ = Time::min();
};

}  // namespace wick
