// A level over time: in each step, the latest snapshot that was taken in it.
#pragma once

#include <map>
#include <vector>

#include "analysis/query/snapshots.h"

namespace wick {

class LevelSteps {
 public:
  using Amounts = std::map<uint32_t, int64_t>;  // By lane.

  // `amounts` has an element for each reading.
  void add(const Readings& readings, std::vector<Amounts> amounts);

  // By second / step. A step in which no snapshot was taken is not there.
  [[nodiscard]] std::map<int64_t, Amounts> by_step(int64_t step) const;

 private:
  struct Entry {
    Reading reading;
    size_t place = 0;
    Amounts amounts;
  };

  std::vector<Entry> entries_;
  size_t added_ = 0;
};

}  // namespace wick
