// Sets up the search for the files that some profiles name.
#pragma once

#include <string>
#include <vector>

#include "symbolizer/locate/file_search.h"

namespace wick {

// Those of `profiles` that are archives are searched, and so are `folders`.
Result<FileSearch> search_for(const std::vector<std::string>& profiles,
                              const std::vector<std::string>& folders);

}  // namespace wick
