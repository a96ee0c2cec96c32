// Gathers the binaries, debug files and sources that annotating a profile needs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "symbolizer/locate/file_search.h"

namespace wick {

enum class BundledKind : uint8_t { kBinary, kDebug, kSource };

struct BundledFile {
  BundledKind kind{};
  std::string member;
  std::string found_at;
  uint64_t bytes = 0;
};

struct Bundle {
  std::string zip;
  std::vector<BundledFile> files;
  std::vector<std::pair<std::string, Error>> missing_binaries;  // Each path, and why.
  std::vector<std::string> missing_sources;
  std::map<std::string, Error> withheld_sources;  // Why, by path.
  std::vector<Error> doubts;                      // About files that it holds.
};

Result<Bundle> make_bundle(const Profile& profile, FileSearch& search, bool with_sources);

}  // namespace wick
