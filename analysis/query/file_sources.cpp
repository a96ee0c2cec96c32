#include "analysis/query/file_sources.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "analysis/query/archive.h"
#include "analysis/query/imported_files.h"
#include "base/fd.h"
#include "base/text.h"
#include "profile/pprof/pprof.h"
#include "profile/store/profile_folder.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

Failure cannot_read(const std::string& path, int code) {
  const char* fix = "";
  if (code == EACCES) fix = "run as root, or join the group wick to read the daemon's profiles";
  if (code == ENOENT) fix = "name a profile or a directory of them, or nothing to ask the daemon";
  return fail_errno("cannot read " + printable(path), fix, code);
}

// An analysis may go through its input twice, and a pipe can be read only once.
Result<std::string> read_stream(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, Result<std::string>> streams;
  const std::lock_guard lock(mutex);
  if (const auto known = streams.find(path); known != streams.end()) return known->second;
  return streams[path] = path == "-" ? read_all(STDIN_FILENO, pprof_limits::kBytes)
                                     : read_file(path, pprof_limits::kBytes);
}

Result<std::string> read_profile_file(const std::string& path, bool is_named) {
  std::error_code unknown;
  const bool is_stream = path == "-" || (is_named && fs::is_other(path, unknown));
  Result<std::string> bytes = is_stream ? read_stream(path) : read_file(path, pprof_limits::kBytes);
  if (bytes) return bytes;
  Failure failure = cannot_read(path, bytes.error().code);
  if (!is_named && failure.value().code == ENOENT) failure.value().code = kFileIsGone;
  return failure;
}

class FileSource : public ProfileSource {
 public:
  FileSource(std::string path, bool is_named)
      : ProfileSource({.is_named_file = is_named, .is_one_stream = path == "-"}), path_(std::move(path)) {}

  Result<std::vector<StoredProfile>> list() const override {
    return std::vector{parse_profile_name(fs::path(path_).filename().native()).value_or(StoredProfile())};
  }

  Result<std::string> read(const StoredProfile&) const override {
    if (!traits.is_named_file) return read_profile_file(path_, false);
    if (path_ != "-" && is_archive(path_)) return read_archived_profile(path_);
    return read_as_pprof(path_, [this] { return read_profile_file(path_, true); });
  }

  std::string path_of(const StoredProfile&) const override { return path_ == "-" ? "standard input" : path_; }

 private:
  std::string path_;
};

// A folder of files that a store named: the store itself, or a copy of it.
class StoreSource : public ProfileSource {
 public:
  StoreSource(fs::path folder, bool is_among_others)
      : ProfileSource({.is_store = true}), folder_(std::move(folder)) {
    if (is_among_others) traits.host = "";
  }

  Result<std::vector<StoredProfile>> list() const override {
    return WICK_TRY(list_folder(folder_, Links::kFollow)).profiles;
  }

  Result<std::string> read(const StoredProfile& file) const override {
    return read_profile_file(path_of(file), false);
  }

  std::vector<StoredSummary> list_summaries() const override { return wick::list_summaries(folder_); }

  Result<ReadSummary> open_summary(const std::string& name) const override {
    return wick::open_summary(folder_, name).map(summary_in_file);
  }

  std::string path_of(const StoredProfile& file) const override { return folder_ / file.name; }

 private:
  fs::path folder_;
};

struct FolderContents {
  std::set<std::string> stores;
  std::set<fs::path> other_files;
  std::set<std::string> with_summaries;
};

Result<FolderContents> search_folder(const std::string& folder) {
  std::set<std::string> stores;
  std::set<fs::path> other_files;
  std::set<std::string> with_summaries;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    // Whoever may not read them does without.
    if (entry->path().filename() == kSummaryFolder) {
      entry.disable_recursion_pending();
      with_summaries.insert(entry->path().parent_path());
    }
    std::error_code gone;
    if (!entry->path().native().ends_with(kProfileSuffix) || !entry->is_regular_file(gone)) continue;
    if (parse_profile_name(entry->path().filename().native())) {
      stores.insert(entry->path().parent_path());
    } else {
      other_files.insert(entry->path());
    }
  }
  if (error) return cannot_read(folder, error.value());
  return FolderContents{std::move(stores), std::move(other_files), std::move(with_summaries)};
}

Result<ProfileSources> open_folder(const std::string& folder) {
  const auto [stores, other_files, with_summaries] = WICK_TRY(search_folder(folder));
  ProfileSources sources;
  for (const std::string& store : stores)
    sources.push_back(std::make_unique<StoreSource>(store, stores.size() > 1));
  for (const fs::path& file : other_files) sources.push_back(std::make_unique<FileSource>(file, false));
  if (!sources.empty()) return sources;
  return fail(fmt::format("{} holds no *{} file", printable(folder), kProfileSuffix),
              "name the daemon's storage.directory, or the profile files themselves");
}

}  // namespace

Result<ProfileSources> open_path(const std::string& path) {
  std::error_code error;
  if (path != "-" && fs::is_directory(path, error)) return open_folder(path);
  if (error) return cannot_read(path, error.value());
  ProfileSources sources;
  sources.push_back(std::make_unique<FileSource>(path, true));
  return sources;
}

Result<std::set<std::string>> stores_in(const std::string& folder) {
  auto [stores, other_files, with_summaries] = WICK_TRY(search_folder(folder));
  stores.merge(with_summaries);
  if (!stores.empty()) return stores;
  return fail(
      printable(folder) + " holds no profile that wickd stored",
      "name a directory that `wick pull` filled, or a copy of the daemon's; other files need no summary");
}

Result<> check_path(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0) return cannot_read(path, errno);
  WICK_CHECK(open_path(path));
  return {};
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
