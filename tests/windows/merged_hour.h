// Merging as the daemon does it with its default memory.
#pragma once

#include <vector>

#include "profile/store/coarsen.h"

namespace wick {

// What the files of the model hour have become when it is `age` old.
std::vector<MergedFile> merged_at(std::chrono::hours age, std::vector<MergedFile> files);

// Names an encoded profile that is like `model` but begins at `start`, and gives it its list of windows.
MergedFile file_like(StoredProfile model, WallTime start, std::string bytes);

}  // namespace wick
