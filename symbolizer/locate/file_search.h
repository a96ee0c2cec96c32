// Looks for the files that a profile names: in archives, at the recorded path, under the user's folders, and
// by base name in the working folder, in that order.
//
// The paths are other people's text. So only regular files of a limited size are ever opened, and only if
// those who chose the path, the profiles' owners among them, could read the file themselves.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "symbolizer/locate/path_rights.h"

namespace wick {

using FileTime = std::chrono::sys_time<std::chrono::nanoseconds>;

inline constexpr uint64_t kMaxBinaryBytes = uint64_t{4} << 30;
inline constexpr uint64_t kMaxSourceBytes = uint64_t{16} << 20;

enum class FileOrigin : uint8_t { kArchive, kRecordedPath, kSourcePath, kWorkingFolder };

// Who chose a path.
struct PathAuthors {
  Users users;
  // A binary that was copied here tells its owner, but not where it came from. So that owner counts only for
  // files that are found in the same way.
  FileOrigin copied_to = FileOrigin::kArchive;
  Users owners_of_copy;
};

struct SoughtFile {
  std::string member;  // Its name in an archive.
  std::string path;
  PathAuthors authors;
  uint64_t limit = kMaxBinaryBytes;
};

struct FoundFile {
  Fd fd;
  std::string place;                 // For people.
  std::optional<FileTime> modified;  // Not of a member of an archive.
  FileOrigin origin = FileOrigin::kArchive;
  uid_t writer = 0;
  bool is_private = false;  // Not everyone may read it.
};

// `path` under `folder`, which no `..` can leave when someone unzips the archive.
std::string member_name(const std::string& folder, const std::string& path);

inline std::string source_member(const std::string& path) { return member_name("sources", path); }

inline SoughtFile sought_source(const std::string& path, PathAuthors authors) {
  return {source_member(path), path, std::move(authors), kMaxSourceBytes};
}

FileTime modified_time(const struct stat& status);

// Of an error of FileSearch::find(), or a warning that was made of one.
inline bool is_withheld(const Error& error) { return error.code == EPERM; }

struct SearchScope {
  struct Archive {
    std::string path;
    // No descriptor if there is no such member.
    std::function<Result<Fd>(const std::string& member, uint64_t limit)> unpack;
  };
  std::vector<Archive> archives;
  std::vector<std::string> folders;
  Users profile_owners;
};

class FileSearch {
 public:
  explicit FileSearch(SearchScope scope) : scope_(std::move(scope)) {}

  // The first file that `accept` agrees to. The error is empty, unless it says which file was withheld.
  Result<FoundFile> find(const SoughtFile& sought, const std::function<bool(const FoundFile&)>& accept);

  // Files that were there and could not be used, each named once, since the last call.
  std::vector<Error> take_problems() { return std::exchange(problems_, {}); }
  void note(Error problem);

 private:
  struct Place {
    FileOrigin origin;
    std::string path;
    std::string folder;
  };

  [[nodiscard]] std::vector<Place> places_for(const std::string& path) const;
  Result<FoundFile> open_regular(const Place& place, const SoughtFile& sought);

  SearchScope scope_;
  std::vector<Error> problems_;
};

}  // namespace wick
