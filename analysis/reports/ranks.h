// How evenly an MPI job's work is spread: each rank's time, and each call's time from rank to rank.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/reports/summary.h"
#include "base/result.h"

namespace wick {

struct MpiSums {
  int64_t time = 0;
  int64_t calls = 0;
  int64_t bytes = 0;
};

struct RankRow {
  std::string rank;
  int64_t work = 0;  // CPU time outside MPI's calls.
  MpiSums mpi;
};

struct CallSpread {
  std::string call;
  MpiSums all;
  int64_t least = 0;  // Of one rank's time.
  int64_t most = 0;
  std::string least_rank;  // In a collective call, the one that the others waited for.
  std::string most_rank;
};

class Ranks {
 public:
  static constexpr bool kNeedsAllFrames = true;

  Result<> add(const Profile& profile);

  [[nodiscard]] const Summary& summary() const { return summary_; }
  [[nodiscard]] std::vector<RankRow> rows() const;      // By number.
  [[nodiscard]] std::vector<CallSpread> calls() const;  // The longest first.

  // The most work of any rank over the mean. 1 is even.
  [[nodiscard]] double imbalance() const;

 private:
  struct Rank {
    int64_t work = 0;
    std::map<std::string, MpiSums> calls;
  };

  Summary summary_;
  std::map<std::pair<size_t, std::string>, Rank> ranks_;  // After the length, so that 9 comes before 10.
};

}  // namespace wick
