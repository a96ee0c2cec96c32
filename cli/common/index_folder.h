// Makes the summaries of a folder that no daemon keeps, on all cores.
#pragma once

#include "summaries/keeper.h"

namespace wick {

struct IndexedFolder : SummaryCounts {
  std::string folder;
  uint64_t profiles = 0;
  uint64_t profile_bytes = 0;
};

// The folder itself has the profiles.
Result<IndexedFolder> index_folder(const std::string& folder);

// After a command has changed its profiles. A failure is only a warning, since queries can do without.
void refresh_summaries(const std::string& folder);

}  // namespace wick
