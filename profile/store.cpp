#include "profile/store.h"

#include <absl/cleanup/cleanup.h>
#include <dirent.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

namespace wick {
namespace {

constexpr std::string_view incomplete_name = ".incomplete";
constexpr gid_t unchanged_group = -1;
constexpr uint64_t reserved_percent = 5;
constexpr const char* choose_another = "set storage.directory to a folder that this user may write";

gid_t wick_group() {
  group entry{};
  group* found = nullptr;
  std::vector<char> buffer(65536);
  ::getgrnam_r("wick", &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->gr_gid : unchanged_group;
}

bool is_at(const Fd& file, const std::string& path) {
  struct stat held{};
  struct stat named{};
  return ::fstat(file.get(), &held) == 0 && ::stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

// Only its owner may open the file, since anyone who can open it could hold the lock.
Result<Fd> take_lock(const std::string& path, const std::string& directory) {
  Fd lock(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock) return fail_errno("cannot open " + path, choose_another);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return fail_errno("cannot lock " + path, choose_another);
    const std::string pid = read_all(lock.get(), 32).value_or("");
    const std::string holder = pid.empty() ? "" : fmt::format(" (pid {})", pid.substr(0, pid.find('\n')));
    return Failure(Error{fmt::format("{} is in use by another wickd{}", directory, holder),
                         "stop that one, or set storage.directory to another folder", EWOULDBLOCK});
  }
  // The pid only serves the message above, so a full disk must not stop the store that would free it.
  if (::ftruncate(lock.get(), 0) == 0) ::dprintf(lock.get(), "%d\n", ::getpid());
  return lock;
}

// How many bytes must go for the reserve to be free. Like df, it leaves out the blocks kept for root.
Result<uint64_t> reserve_shortfall(const std::string& folder) {
  struct statvfs disk{};
  if (::statvfs(folder.c_str(), &disk) != 0) return fail_errno("cannot read the free space of " + folder);
  const uint64_t reserve = (disk.f_blocks - disk.f_bfree + disk.f_bavail) * reserved_percent / 100;
  return reserve > disk.f_bavail ? (reserve - disk.f_bavail) * disk.f_frsize : 0;
}

}  // namespace

Store::Store(const std::string& directory)
    : directory_(directory), profiles_(directory + "/profiles"), group_(wick_group()) {}

Result<Store> Store::open(const std::string& directory) {
  Store store(directory);
  WICK_CHECK(store.claim());
  ::unlink(store.path_of(incomplete_name).c_str());
  return store;
}

Result<> Store::claim() {
  WICK_CHECK(make_folder(directory_));
  const std::string lock_path = directory_ + "/lock";
  if (!is_at(lock_, lock_path)) lock_ = WICK_TRY(take_lock(lock_path, directory_));
  return make_folder(profiles_);
}

// A folder that exists keeps the mode and the group that its owner gave it.
Result<> Store::make_folder(const std::string& path) const {
  std::error_code error;
  const bool is_new = std::filesystem::create_directories(path, error);
  if (error) return fail_errno("cannot make the folder " + path, choose_another, error.value());
  if (!is_new) return {};
  const Fd folder = WICK_TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  return share(folder.get(), 0750, path);
}

Result<> Store::share(int fd, mode_t mode, const std::string& path) const {
  // A user outside the group may not give files to it, and they keep that user's own.
  if ((::fchown(fd, -1, group_) != 0 && errno != EPERM) || ::fchmod(fd, mode) != 0) {
    return fail_errno("cannot set the permissions of " + path, choose_another);
  }
  return {};
}

std::string Store::path_of(std::string_view name) const { return fmt::format("{}/{}", profiles_, name); }

Result<StoredProfile> Store::add(WallTime start, std::chrono::nanoseconds duration, std::string_view bytes) {
  StoredProfile profile{profile_name(start, duration), start, duration, bytes.size()};
  if (!parse_profile_name(profile.name)) {
    return fail("cannot store a profile that starts before 1970 or has a negative duration", "set the clock");
  }
  WICK_CHECK(claim());

  const std::string incomplete = path_of(incomplete_name);
  const std::string path = path_of(profile.name);
  const absl::Cleanup remove_incomplete = [&incomplete] { ::unlink(incomplete.c_str()); };
  const Fd file = WICK_TRY(open_file(incomplete, O_WRONLY | O_CREAT | O_EXCL, 0600));
  WICK_CHECK(share(file.get(), 0640, incomplete));
  const Result<> written = write_all(file.get(), bytes);
  if (!written || ::fsync(file.get()) != 0) {
    return fail_errno("cannot write " + path, "free some space there, or lower storage.max_size",
                      written ? errno : written.error().code);
  }
  if (::renameat2(AT_FDCWD, incomplete.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) != 0) {
    return fail_errno("cannot store " + path);
  }
  const Fd folder = WICK_TRY(open_file(profiles_, O_RDONLY | O_DIRECTORY));
  if (::fsync(folder.get()) != 0) return fail_errno("cannot sync " + profiles_);
  return profile;
}

Result<std::vector<StoredProfile>> Store::list() const {
  std::vector<StoredProfile> profiles;
  DIR* const folder = ::opendir(profiles_.c_str());
  if (folder == nullptr && errno == ENOENT) return profiles;
  if (folder == nullptr) return fail_errno("cannot list " + profiles_);
  const absl::Cleanup close = [folder] { ::closedir(folder); };

  while (const dirent* const entry =
             ::readdir(folder)) {  // NOLINT(concurrency-mt-unsafe): the stream is ours.
    std::optional<StoredProfile> profile = parse_profile_name(entry->d_name);
    struct stat status{};
    if (!profile || ::fstatat(::dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;
    profile->bytes = status.st_size;
    profiles.push_back(std::move(*profile));
  }
  std::ranges::sort(profiles, {}, &StoredProfile::name);
  return profiles;
}

Result<Fd> Store::open_profile(std::string_view name) const {
  if (!parse_profile_name(name)) {
    return Failure(Error{"that is not the name of a stored profile", "take a name from `wick list`", EINVAL});
  }
  return open_file(path_of(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

Result<size_t> Store::trim(uint64_t max_size, std::chrono::seconds max_age, WallTime now) {
  const std::vector<StoredProfile> profiles = WICK_TRY(list());
  if (profiles.empty()) return 0;
  WICK_CHECK(claim());

  uint64_t size = 0;
  for (const StoredProfile& profile : profiles) size += profile.bytes;
  const uint64_t shortfall = WICK_TRY(reserve_shortfall(profiles_));
  const uint64_t allowed = std::min(max_size, size - std::min(size, shortfall));

  size_t deleted = 0;
  for (const StoredProfile& profile : profiles) {
    const bool too_old =
        std::chrono::ceil<std::chrono::seconds>(now - profile.start - profile.duration) > max_age;
    const bool needs_room = size > allowed && &profile != &profiles.back();
    if (!too_old && !needs_room) continue;
    const std::string path = path_of(profile.name);
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot delete " + path);
    size -= profile.bytes;
    ++deleted;
  }
  return deleted;
}

}  // namespace wick
