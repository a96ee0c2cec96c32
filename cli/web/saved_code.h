// The source and instructions that a saved viewer carries.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "analysis/code/file_search.h"

namespace wick {

// Annotates up to `count` functions: in turn the heaviest by their own amount, with their callees, and by
// blocked time. Each is as from `wick annotate --json`, with `sampled_at`, by which the page weighs it anew
// for a range. A private file among the sources gets a warning.
Result<nlohmann::json> annotate_heaviest(Profile profile, const std::string& metric, size_t count,
                                         FileSearch& search);

}  // namespace wick
