// Looks for the files that a profile names: in archives, at the recorded path, under the user's folders, and
// by base name in the working folder, in that order.
//
// The paths are other people's text, so only regular files of a limited size are ever opened.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/code/archive.h"
#include "profile/profile.h"

namespace wick {

inline constexpr uint64_t max_source_bytes = uint64_t{16} << 20;

struct SoughtFile {
  std::string member;  // Its name in an archive.
  std::string path;
  uint64_t limit = archive_limits::bytes;
};

struct FoundFile {
  Fd fd;
  std::string place;                 // For people.
  std::optional<WallTime> modified;  // Not of a member of an archive.
};

// `path` under `folder`, which no `..` can leave when someone unzips the archive.
std::string member_name(const std::string& folder, const std::string& path);

class FileSearch {
 public:
  // Those of `profiles` that are archives are searched.
  static Result<FileSearch> open(const std::vector<std::string>& profiles, std::vector<std::string> folders);

  // The first file that `accept` agrees to.
  std::optional<FoundFile> find(const SoughtFile& sought,
                                const std::function<bool(const FoundFile&)>& accept);

  std::optional<FoundFile> find_source(const std::string& path);

  // Files that were there and could not be used, each named once.
  [[nodiscard]] const std::vector<Error>& problems() const { return problems_; }

 private:
  [[nodiscard]] std::vector<std::string> places_for(const std::string& path) const;
  std::optional<FoundFile> open_regular(const std::string& path, uint64_t limit);
  void note(Error problem);

  std::vector<Archive> archives_;
  std::vector<std::string> folders_;
  std::vector<Error> problems_;
};

inline std::string source_member(const std::string& path) { return member_name("sources", path); }

}  // namespace wick
