#include "symbolizer/locate/file_search.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>

#include "base/account.h"
#include "base/text.h"
#include "base/units.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

// Absolute, and without any `..`.
std::string rooted(const std::string& path) { return fs::path("/" + path).lexically_normal(); }

// Reading such a file can block or have effects, and what it says depends on who opened it.
bool is_made_by_kernel(const Fd& file) {
  constexpr auto kKinds =
      std::to_array<uint32_t>({PROC_SUPER_MAGIC, SYSFS_MAGIC, DEBUGFS_MAGIC, TRACEFS_MAGIC, SECURITYFS_MAGIC,
                               EFIVARFS_MAGIC, PSTOREFS_MAGIC});
  struct statfs system{};
  return ::fstatfs(file.get(), &system) != 0 ||
         std::ranges::count(kKinds, static_cast<uint32_t>(system.f_type)) != 0;
}

Failure no_file() { return Failure(Error()); }

Failure withheld(const std::string& path, const Refusal& refusal) {
  return fail(
      fmt::format(
          "{} is withheld: {}", printable(path),
          refusal.user == kAnyone
              ? "it is not world-readable, and it is not known which user put that path into the profile"
              : user_text(refusal.user) +
                    " may have put that path into the profile, and has no permission to read it"),
      refusal.is_by_folder
          ? "if it is safe to show, give --source-path the directory that holds it"
          : "if it is safe to show, give --source-path a directory with a copy that everyone may read",
      EPERM);
}

}  // namespace

FileTime modified_time(const struct stat& status) {
  return FileTime(std::chrono::seconds(static_cast<uint32_t>(status.st_mtime)) +
                  std::chrono::nanoseconds(status.st_mtim.tv_nsec));
}

std::string member_name(const std::string& folder, const std::string& path) {
  // A backslash separates folders where zip comes from.
  std::string name = printable(path.substr(0, PATH_MAX));
  std::ranges::replace(name, '\\', '_');
  return folder + rooted(name);
}

// Under a folder, /a/b/c is sought as a/b/c, b/c and c, so the folder may stand for any of its ancestors.
std::vector<FileSearch::Place> FileSearch::places_for(const std::string& path) const {
  if (path.empty() || path.size() >= PATH_MAX || path.find('\0') != std::string::npos) return {};
  std::vector<Place> places = {{FileOrigin::kRecordedPath, path}};
  const std::string whole = rooted(path);
  for (const std::string& folder : scope_.folders) {
    for (size_t slash = 0; slash != std::string::npos; slash = whole.find('/', slash + 1))
      places.push_back({FileOrigin::kSourcePath, whole.substr(slash + 1), folder});
  }
  places.push_back({FileOrigin::kWorkingFolder, "." + whole.substr(whole.rfind('/'))});
  return places;
}

Result<FoundFile> FileSearch::open_regular(const Place& place, const SoughtFile& sought) {
  const PathAuthors& authors = sought.authors;
  Users users = place.origin == authors.copied_to ? authors.owners_of_copy : authors.users;
  users.insert(scope_.profile_owners.begin(), scope_.profile_owners.end());
  const std::optional<LocatedFile> located = locate_for(users, place.path, place.folder);
  if (!located || !S_ISREG(located->status.st_mode) || located->status.st_size == 0 ||
      is_made_by_kernel(located->handle))
    return no_file();
  const std::string path = fs::path(place.folder) / place.path;
  if (located->refusal) return withheld(path, *located->refusal);
  const struct stat& status = located->status;
  if (static_cast<uint64_t>(status.st_size) > sought.limit) {
    note({fmt::format("{} is not read: it is larger than {}", printable(path), format_size(sought.limit))});
    return no_file();
  }
  Fd file = open_located(located->handle);
  if (!file) {
    note({fail_errno("cannot read " + printable(path)).value().message});
    return no_file();
  }
  const std::optional<LocatedFile> by_anyone = locate_for({kAnyone}, path);
  const bool is_private = !by_anyone || by_anyone->refusal;
  return FoundFile{std::move(file), path, modified_time(status), place.origin, writer_of(status), is_private};
}

void FileSearch::note(Error problem) {
  if (std::ranges::count(problems_, problem.message, &Error::message) == 0)
    problems_.push_back(std::move(problem));
}

Result<FoundFile> FileSearch::find(const SoughtFile& sought,
                                   const std::function<bool(const FoundFile&)>& accept) {
  for (const SearchScope::Archive& archive : scope_.archives) {
    Result<Fd> member = archive.unpack(sought.member, sought.limit);
    if (!member) note(member.error());
    if (!member || !*member) continue;
    if (FoundFile file{std::move(*member), archive.path + ":" + sought.member}; accept(file)) return file;
  }
  Error first_withheld;
  for (const Place& place : places_for(sought.path)) {
    Result<FoundFile> file = open_regular(place, sought);
    if (file && accept(*file)) return file;
    if (!file && !is_withheld(first_withheld)) first_withheld = file.error();
  }
  return Failure(std::move(first_withheld));
}

}  // namespace wick
