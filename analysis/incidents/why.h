// The chains of the worst stalls that a query selects.
#pragma once

#include "analysis/incidents/chain.h"

namespace wick {

inline constexpr size_t kUsualChains = 5;
inline constexpr size_t kMostChains = 100;

struct ChainTable {
  struct Row {
    Chain chain;
    size_t alike = 0;  // Shorter stalls of that program at that place.
  };

  StallTable stalls;  // Without the stalls themselves.
  std::vector<Row> rows;
  size_t places = 0;
  std::vector<std::shared_ptr<const NameTable>> names;
};

// One chain for the longest stall at each place, and at most choice.limit.
Result<Report<ChainTable>> read_chains(const Input& input, StallChoice choice);

nlohmann::json chains_json(const Report<ChainTable>& report);

}  // namespace wick
