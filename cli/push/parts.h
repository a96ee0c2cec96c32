// One stored file as requests that each fit a store's limits.
//
// A series that is too large is halved until it fits. A part is known by its place in that tree of halves,
// so a later run can leave out those that were acknowledged, whatever its own limits are.
#pragma once

#include <deque>
#include <set>

#include "cli/push/protocols.h"

namespace wick {

struct SplitLimits {
  size_t bytes = 0;  // Unpacked.
  size_t rows = 0;
};

struct Part {
  size_t series = 0;
  size_t first = 0;
  size_t rows = 0;
  uint64_t node = 1;  // The halves of node N are 2N and 2N + 1.
  uint64_t id = 0;
  Encoded encoded;
};

// FNV-1a, which does not change between builds.
uint64_t stable_hash(std::string_view text);

class Parts {
 public:
  Parts(uint64_t file, std::vector<Series> series, const Protocol& protocol, SplitLimits limits,
        std::set<uint64_t> done);

  // Those that are neither done nor under way.
  std::deque<Part> waiting;

  // Puts the halves of a part that the store found too large in its place. False if it is small already.
  bool halve(const Part& part);

  // "off_cpu of nginx".
  [[nodiscard]] std::string describe(const Part& part) const;

 private:
  [[nodiscard]] uint64_t id_of(const Part& part) const;
  [[nodiscard]] bool is_partly_done(const Part& part) const;
  void add(Part part);
  void add_halves(const Part& part);

  uint64_t file_;
  std::vector<Series> series_;
  const Protocol& protocol_;
  SplitLimits limits_;
  std::set<uint64_t> done_;
};

}  // namespace wick
