#include "profile/store/profile_folder.h"

#include <absl/cleanup/cleanup.h>
#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <unordered_map>

#include "base/fd.h"
#include "base/text.h"

namespace wick {
namespace {

constexpr int kMaxAttempts = 100;

Result<std::vector<std::string>> read_names(DIR* stream, const std::string& folder) {
  std::vector<std::string> names;
  ::rewinddir(stream);
  while (true) {
    errno = 0;
    const dirent* const entry = ::readdir(stream);  // NOLINT(concurrency-mt-unsafe): the stream is ours.
    if (entry == nullptr) break;
    names.emplace_back(entry->d_name);
  }
  if (errno != 0) return fail_errno("cannot list " + printable(folder));
  return names;
}

std::vector<std::string_view> merged_among(const std::vector<std::string>& names) {
  std::vector<std::string_view> merged;
  for (const std::string& name : names) {
    if (name.find(kMergedInfix) != std::string::npos) merged.emplace_back(name);
  }
  std::ranges::sort(merged);
  return merged;
}

std::optional<StoredProfile> describe(DIR* stream, const std::string& name, Links links) {
  std::optional<StoredProfile> profile = parse_profile_name(name);
  struct stat status{};
  const int flags = links == Links::kFollow ? 0 : AT_SYMLINK_NOFOLLOW;
  if (!profile || ::fstatat(::dirfd(stream), name.c_str(), &status, flags) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  profile->bytes = status.st_size;
  profile->modified = modified_at(status);
  return profile;
}

}  // namespace

// Only a file that lies within a merged one's time can be in it, so as a rule no file is opened.
FolderListing find_superseded(std::vector<StoredProfile> all, const std::string& folder) {
  std::ranges::sort(all, {}, [](const StoredProfile& p) { return std::tie(p.start, p.name); });
  std::vector<bool> superseded(all.size());
  for (const StoredProfile& merged : all) {
    if (merged.merges == 0) continue;
    std::optional<Sources> held;
    for (auto other = std::ranges::lower_bound(all, merged.start, {}, &StoredProfile::start);
         other != all.end() && other->start <= merged.end(); ++other) {
      if (other->merges >= merged.merges || other->end() > merged.end()) continue;
      if (!held) held = read_sources(merged, folder).value_or(Sources());
      const Result<Sources> sources = read_sources(*other, folder);
      const bool is_gone = !sources && sources.error().code == ENOENT;
      if (is_gone || (sources && std::ranges::includes(*held, *sources)))
        superseded[other - all.begin()] = true;
    }
  }
  FolderListing listing;
  for (size_t i = 0; i < all.size(); ++i) {
    (superseded[i] ? listing.superseded : listing.profiles).push_back(std::move(all[i]));
  }
  return listing;
}

// Reading a folder is not atomic: it can miss both a new merged file and the inputs deleted after it. So a
// listing counts only if the next reading finds the same merged files.
Result<FolderListing> list_folder(const std::string& folder, Links links) {
  DIR* const stream = ::opendir(folder.c_str());
  if (stream == nullptr && errno == ENOENT) return FolderListing();
  if (stream == nullptr) return fail_errno("cannot list " + printable(folder));
  const absl::Cleanup close = [stream] { ::closedir(stream); };

  std::unordered_map<std::string, StoredProfile> described;
  std::vector<std::string> names = WICK_TRY(read_names(stream, folder));
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    std::vector<StoredProfile> all;
    all.reserve(names.size());
    for (const std::string& name : names) {
      if (const auto known = described.find(name); known != described.end()) {
        all.push_back(known->second);
      } else if (std::optional<StoredProfile> profile = describe(stream, name, links)) {
        all.push_back(std::move(*profile));
      }
    }
    FolderListing listing = find_superseded(std::move(all), folder);

    std::vector<std::string> again = WICK_TRY(read_names(stream, folder));
    if (merged_among(names) == merged_among(again)) return listing;
    for (const StoredProfile& profile : listing.profiles) described.try_emplace(profile.name, profile);
    names = std::move(again);
  }
  return fail("cannot list " + printable(folder) + ": it keeps changing", "try again", EAGAIN);
}

Result<Sources> read_sources(const StoredProfile& profile, const std::string& folder) {
  Fd file;
  if (profile.merges != 0) file = WICK_TRY(open_file(folder + "/" + profile.name, O_RDONLY | O_NONBLOCK));
  return read_sources(profile, file.get());
}

}  // namespace wick
