// The source and instructions that a saved viewer carries.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "profile/profile.h"
#include "symbolizer/locate/file_search.h"

namespace wick {

struct SavedCode {
  nlohmann::json functions;
  bool is_private = false;  // Not everyone may read one of the sources.
};

// Annotates up to `count` functions: the heaviest of every metric, and then alternately the next with their
// callees, of another metric, and by their own amount. Each is as from `wick annotate --json`, with
// `sampled_at`, by which the page weighs it anew for a range. A source that is private, and a file that is
// withheld, get a warning.
Result<SavedCode> annotate_heaviest(Profile profile, const std::string& metric, size_t count,
                                    FileSearch& search, const std::function<void(const Error&)>& warn);

}  // namespace wick
