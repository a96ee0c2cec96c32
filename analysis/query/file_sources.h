// The sources at the paths that a user names, with errors that say what to name instead.
#pragma once

#include <string>
#include <vector>

#include "analysis/query/source.h"

namespace wick {

// A profile, an archive, or "-" for standard input. Of a folder, each store in or
// below it, and then each other *.pb.gz file.
Result<ProfileSources> open_path(const std::string& path);

// The folders in and below it that have files which a store named, or summaries of such. Never none.
Result<std::set<std::string>> stores_in(const std::string& folder);

// Also fails if the path may not be read, which open_path() leaves to the reading.
Result<> check_path(const std::string& path);

// Leaves out the files that a merged one among them holds, as `profiles/*` has them during a merge.
std::vector<std::string> without_superseded(std::vector<std::string> paths);

}  // namespace wick
