// Finds the names of containers in the background, and remembers them. Runs on the loop's thread, and waits
// for nothing.
//
// The node's containers and each user's are searched for by a thread of their own, which exists while any is
// waiting. So a home directory that hangs costs only its user's names.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "daemon/containers/name_slot.h"
#include "daemon/containers/search.h"

namespace wick {

// As search_names(). It may outlive its namer, and runs on several threads at once.
using NameSearcher = std::function<void(std::span<WantedNames>)>;

// Each root gets what those before it had no names for.
NameSearcher search_in(std::vector<std::string> roots);

// This process's root, and then that of process 1, which is the node's if this is a container with the host's
// pid namespace.
inline NameSearcher search_this_node() { return search_in({"/", "/proc/1/root"}); }

class ContainerNamer {
 public:
  static constexpr size_t kMostRemembered = 4096;

  explicit ContainerNamer(NameSearcher search) : search_(std::move(search)) {}
  ContainerNamer(const ContainerNamer&) = delete;
  ContainerNamer& operator=(const ContainerNamer&) = delete;
  ~ContainerNamer();

  // Null if there is nothing to name, or no room to wait. A cgroup with a higher id than before may be a new
  // start, so a search that found nothing is made again.
  std::shared_ptr<const NameSlot> find(const ContainerIds& ids, uint64_t cgroup_id = 0);

 private:
  class Searcher;
  struct Known {
    std::shared_ptr<const NameSlot> slot;
    uint64_t newest_cgroup = 0;
  };

  std::shared_ptr<const NameSlot> start_search(const ContainerIds& ids);

  NameSearcher search_;
  std::map<uid_t, std::shared_ptr<Searcher>> searchers_;
  // When the first has half of the limit, it replaces the second.
  std::map<ContainerIds, Known> recent_;
  std::map<ContainerIds, Known> older_;
  bool has_warned_ = false;
};

}  // namespace wick
