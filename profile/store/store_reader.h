// Reads a store whose files may be merged meanwhile, so that each window is visited exactly once.
//
// Merges never cross an hour. So an hour's files are all fetched before any is visited, and if one has gone,
// the store is listed again and the hour starts over. An hour's compressed bytes are in memory at a time.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/store/stored_profile.h"

namespace wick {

struct StoreReading {
  std::function<Result<std::vector<StoredProfile>>()> list;  // The oldest first.
  // Nothing if the file cannot be had. It is then not asked for again.
  std::function<Result<std::optional<std::string>>(const StoredProfile&)> fetch;
  std::function<Result<>(const StoredProfile&, std::string bytes)> visit;
};

Result<> read_each_once(const StoreReading& reading);

}  // namespace wick
