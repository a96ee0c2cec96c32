#include "analysis/code/file_search.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "base/text.h"
#include "base/units.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

// Absolute, and without any `..`.
std::string rooted(const std::string& path) { return fs::path("/" + path).lexically_normal(); }

}  // namespace

std::string member_name(const std::string& folder, const std::string& path) {
  // A backslash separates folders where zip comes from.
  std::string name = printable(path.substr(0, PATH_MAX));
  std::ranges::replace(name, '\\', '_');
  return folder + rooted(name);
}

Result<FileSearch> FileSearch::open(const std::vector<std::string>& profiles,
                                    std::vector<std::string> folders) {
  FileSearch search;
  for (const std::string& path : profiles) {
    if (!is_archive(path)) continue;
    // A damaged one is named when its profile is read.
    if (Result<Archive> archive = Archive::open(path)) search.archives_.push_back(std::move(*archive));
  }
  for (const std::string& folder : folders) {
    if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
      return fail(fmt::format("{} is no folder", printable(folder)),
                  "give --source-path a folder that holds sources, binaries or debug files");
    }
  }
  search.folders_ = std::move(folders);
  return search;
}

// Under a folder, /a/b/c is sought as a/b/c, b/c and c, so the folder may stand for any of its ancestors.
std::vector<std::string> FileSearch::places_for(const std::string& path) const {
  if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != std::string::npos) return {};
  std::vector<std::string> places = {path};
  const std::string whole = rooted(path);
  for (const std::string& folder : folders_) {
    for (size_t slash = 0; slash != std::string::npos; slash = whole.find('/', slash + 1))
      places.push_back(fs::path(folder) / whole.substr(slash + 1));
  }
  places.push_back("." + whole.substr(whole.rfind('/')));
  return places;
}

// Opening a device can have effects, and reading a pipe or a file of /proc, whose size is 0, can block. So
// the file is first looked at through a descriptor that does not open it.
std::optional<FoundFile> FileSearch::open_regular(const std::string& path, uint64_t limit) {
  const Result<Fd> handle = open_file(path, O_PATH);
  struct stat status{};
  if (!handle || ::fstat(handle->get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
    return std::nullopt;
  if (static_cast<uint64_t>(status.st_size) > limit) {
    note({fmt::format("{} is not read: it is larger than {}", printable(path), format_size(limit))});
    return std::nullopt;
  }
  Result<Fd> file = open_file(fmt::format("/proc/self/fd/{}", handle->get()), O_RDONLY | O_NONBLOCK);
  if (!file) {
    note(fail_errno("cannot read " + printable(path), {}, file.error().code).value());
    return std::nullopt;
  }
  return FoundFile{std::move(*file), path,
                   WallTime(std::chrono::seconds(static_cast<uint32_t>(status.st_mtime)))};
}

void FileSearch::note(Error problem) {
  if (std::ranges::count(problems_, problem.message, &Error::message) == 0)
    problems_.push_back(std::move(problem));
}

std::optional<FoundFile> FileSearch::find(const SoughtFile& sought,
                                          const std::function<bool(const FoundFile&)>& accept) {
  for (const Archive& archive : archives_) {
    Result<Fd> member = archive.unpack(sought.member, sought.limit);
    if (!member) note(member.error());
    if (!member || !*member) continue;
    if (FoundFile file{std::move(*member), archive.path() + ":" + sought.member}; accept(file)) return file;
  }
  for (const std::string& place : places_for(sought.path)) {
    if (std::optional<FoundFile> file = open_regular(place, sought.limit); file && accept(*file)) return file;
  }
  return std::nullopt;
}

std::optional<FoundFile> FileSearch::find_source(const std::string& path) {
  return find({source_member(path), path, max_source_bytes}, [](const FoundFile&) { return true; });
}

}  // namespace wick
