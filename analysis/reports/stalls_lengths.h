// How many stalls there were and how long the worst took, in memory that does not grow with their number.
#pragma once

#include <chrono>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <vector>

namespace wick {

struct StallFigures {
  int64_t count = 0;
  // The length of one of the stalls, which 99% of them do not exceed. At most 1% above the least such length.
  std::chrono::nanoseconds p99{};
  std::chrono::nanoseconds longest{};
  bool operator==(const StallFigures&) const = default;
};

// Gives a row `stalls{count, p99_ns, longest_ns}`, if it has any.
void add_stall_figures(const StallFigures& figures, nlohmann::json& row);

class StallLengths {
 public:
  void add(std::chrono::nanoseconds length) { add(Bucket{length.count(), 1}); }
  void add(const StallLengths& other);
  [[nodiscard]] bool empty() const { return buckets_.empty(); }
  [[nodiscard]] StallFigures figures() const;

 private:
  // Of the lengths that share their leading 8 bits.
  struct Bucket {
    int64_t longest = 0;
    int64_t count = 0;
  };

  void add(Bucket more);

  std::vector<Bucket> buckets_;  // In order.
};

}  // namespace wick
