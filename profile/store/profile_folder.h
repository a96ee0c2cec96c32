// Lists a folder of files that the store named: the store itself, or a copy of it.
//
// A merge first renames its result into place and then deletes its inputs. The listing hides those inputs, so
// it has each window exactly once, during a merge and after a crash in one.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "profile/store/sources.h"
#include "profile/store/stored_profile.h"

namespace wick {

struct FolderListing {
  std::vector<StoredProfile> profiles;    // The oldest first.
  std::vector<StoredProfile> superseded;  // A merged file in `profiles` holds these.
};

enum class Links { kIgnore, kFollow };

// A folder that does not exist is empty.
Result<FolderListing> list_folder(const std::string& folder, Links links = Links::kIgnore);

// The same for some of the files in a folder.
FolderListing find_superseded(std::vector<StoredProfile> all, const std::string& folder);

Result<Sources> read_sources(const StoredProfile& profile, const std::string& folder);

}  // namespace wick
