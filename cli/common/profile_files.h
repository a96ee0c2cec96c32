// Finds and reads the profile files that a user names, with errors that say what to name instead.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

struct FoundProfiles {
  std::set<std::filesystem::path> stores;  // Folders with files that a store named.
  std::set<std::filesystem::path> other_files;
};

// The *.pb.gz files in a folder and below it.
Result<FoundProfiles> find_profiles(const std::string& folder);

// Leaves out the files that a merged one among them holds, as `profiles/*` has them during a merge.
std::vector<std::string> without_superseded(std::vector<std::string> paths);

// For a profile's path and an errno.
Failure cannot_read(const std::string& path, int code);

// "-" is standard input.
Result<std::string> read_profile_file(const std::string& path);

}  // namespace wick
