// `wick ranks`: the imbalance between the ranks of an MPI job.
#pragma once

#include "base/result.h"
#include "cli/common/options.h"

namespace wick {

struct RanksOptions {
  Input input;
  OutputStyle style;
};

Result<> run_ranks(const RanksOptions& options);

}  // namespace wick
