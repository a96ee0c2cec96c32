#include "analysis/code/profile_search.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "analysis/query/archive.h"
#include "base/account.h"
#include "base/text.h"
#include "profile/store/stored_profile.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

void add_owners(const std::string& profile, Users& owners) {
  const auto add = [&owners](const std::string& path) {
    struct stat status{};
    if (path != "-" && ::lstat(path.c_str(), &status) == 0) owners.insert(status.st_uid);
    if ((path == "-" ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status)) == 0)
      owners.insert(S_ISREG(status.st_mode) ? writer_of(status) : status.st_uid);
  };
  add(profile);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(profile, fs::directory_options::skip_permission_denied, error);
       !error && entry != end(entry); entry.increment(error)) {
    const std::string& path = entry->path().native();
    if (path.ends_with(kProfileSuffix)) add(path);
  }
}

}  // namespace

Result<FileSearch> search_for(const std::vector<std::string>& profiles,
                              const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
      return fail(fmt::format("{} is not a directory", printable(folder)),
                  "give --source-path a directory that holds sources, binaries or debug files");
    }
  }
  SearchScope scope{.folders = folders};
  for (const std::string& path : profiles) {
    add_owners(path, scope.profile_owners);
    if (!is_archive(path)) continue;
    // A damaged one is named when its profile is read.
    if (Result<Archive> archive = Archive::open(path))
      scope.archives.push_back({path, std::bind_front(&Archive::unpack, std::move(*archive))});
  }
  // `sudo wick record` gives the profile to the user who now runs this with sudo too.
  if (const std::optional<uid_t> user = sudo_uid()) scope.profile_owners.erase(*user);
  return FileSearch(std::move(scope));
}

}  // namespace wick
