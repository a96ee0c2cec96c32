#include "cli/common/profile_files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "base/fd.h"
#include "base/text.h"
#include "profile/pprof/pprof.h"
#include "profile/store/profile_folder.h"

namespace wick {

namespace fs = std::filesystem;

Failure cannot_read(const std::string& path, int code) {
  const char* fix = "";
  if (code == EACCES) fix = "run as root, or join the group wick to read the daemon's profiles";
  if (code == ENOENT) fix = "name a profile or a folder of them, or nothing to ask the daemon";
  return fail_errno("cannot read " + printable(path), fix, code);
}

Result<std::string> read_profile_file(const std::string& path) {
  Result<std::string> bytes =
      path == "-" ? read_all(STDIN_FILENO, pprof_limits::kBytes) : read_file(path, pprof_limits::kBytes);
  if (!bytes) return cannot_read(path, bytes.error().code);
  return bytes;
}

Result<FoundProfiles> find_profiles(const std::string& folder) {
  FoundProfiles found;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    std::error_code gone;
    if (!entry->path().native().ends_with(kProfileSuffix) || !entry->is_regular_file(gone)) continue;
    if (parse_profile_name(entry->path().filename().native())) {
      found.stores.insert(entry->path().parent_path());
    } else {
      found.other_files.insert(entry->path());
    }
  }
  if (error) return cannot_read(folder, error.value());
  if (found.stores.empty() && found.other_files.empty()) {
    return fail(fmt::format("{} holds no *{} file", printable(folder), kProfileSuffix),
                "name the daemon's storage.directory, or the profile files themselves");
  }
  return found;
}

std::vector<std::string> without_superseded(std::vector<std::string> paths) {
  std::map<fs::path, std::vector<StoredProfile>> by_folder;
  for (const fs::path path : paths) {
    if (std::optional<StoredProfile> stored = parse_profile_name(path.filename().native()))
      by_folder[path.parent_path()].push_back(std::move(*stored));
  }
  std::set<fs::path> held;
  for (auto& [folder, named] : by_folder) {
    for (const StoredProfile& stored : find_superseded(std::move(named), folder / ".").superseded)
      held.insert(folder / stored.name);
  }
  std::erase_if(paths, [&held](const std::string& path) { return held.contains(path); });
  return paths;
}

}  // namespace wick
