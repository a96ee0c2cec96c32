#include "profile/store/store.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <mutex>

#include "base/account.h"
#include "profile/store/profile_folder.h"

namespace wick {
namespace {

constexpr std::string_view kIncompleteName = ".incomplete";
constexpr std::string_view kMergingName = ".merging";
constexpr int64_t kLastSecond = INT64_MAX / 1'000'000'000;
constexpr gid_t kUnchangedGroup = -1;
constexpr uint64_t kReservedPercent = 5;
constexpr const char* kChooseAnother = "set storage.directory to a directory that this user can write to";

// Only its owner may open the file, since anyone who can open it could hold the lock.
Result<Fd> take_lock(const std::string& path, const std::string& directory) {
  Fd lock(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock) return fail_errno("cannot open " + path, kChooseAnother);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return fail_errno("cannot lock " + path, kChooseAnother);
    std::string pid = read_all(lock.get(), 32).value_or("");
    std::erase(pid, '\n');
    const std::string holder = pid.empty() ? "" : fmt::format(" (pid {})", pid);
    return fail(fmt::format("{} is in use by another wickd{}", directory, holder),
                "stop that one, or set storage.directory to another directory", EWOULDBLOCK);
  }
  // The pid only serves the message above, so a full disk must not stop the store that would free it.
  if (::ftruncate(lock.get(), 0) == 0) ::dprintf(lock.get(), "%d\n", ::getpid());
  return lock;
}

}  // namespace

struct Store::Shared {
  std::mutex mutex;  // Of the lock.
  Fd lock;
  std::atomic<bool> refuses_windows = false;
};

Store::Store(const std::string& directory)
    : directory_(directory),
      profiles_(directory + "/profiles"),
      group_(find_group("wick").value_or(kUnchangedGroup)),
      shared_(std::make_shared<Shared>()) {}

Result<Store> Store::open(const std::string& directory) {
  Store store(directory);
  if (struct stat lock{}; ::stat(store.lock_path().c_str(), &lock) == 0) {
    store.time_at_open_ = WallTime(std::chrono::seconds(std::clamp<int64_t>(lock.st_mtime, 0, kLastSecond)));
  }
  WICK_CHECK(store.claim());
  if (store.time_at_open_) store.note_time(*store.time_at_open_);
  for (const std::string_view name : {kIncompleteName, kMergingName, kSymbolizingName})
    ::unlink(store.path_of(name).c_str());
  // What cannot be deleted stays hidden, and is no reason not to record.
  std::ignore = store.sweep();
  return store;
}

Result<> Store::claim() {
  const std::lock_guard guard(shared_->mutex);
  WICK_CHECK(make_folder(directory_));
  if (!is_at(shared_->lock, lock_path())) shared_->lock = WICK_TRY(take_lock(lock_path(), directory_));
  return make_folder(profiles_);
}

// As the lock's modification time, which can be set on a full disk.
void Store::note_time(WallTime now) const {
  const timespec time{.tv_sec = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count()};
  ::utimensat(AT_FDCWD, lock_path().c_str(), std::array{time, time}.data(), AT_SYMLINK_NOFOLLOW);
}

// A folder that exists keeps the mode and the group that its owner gave it.
Result<> Store::make_folder(const std::string& path) const {
  std::error_code error;
  const bool is_new = std::filesystem::create_directories(path, error);
  if (error) return fail_errno("cannot create the directory " + path, kChooseAnother, error.value());
  if (!is_new) return {};
  const Fd folder = WICK_TRY(open_file(path, O_RDONLY | O_DIRECTORY));
  return share(folder.get(), 0750, path);
}

Result<> Store::share(int fd, mode_t mode, const std::string& path) const {
  // A user outside the group may not give files to it, and they keep that user's own.
  if ((::fchown(fd, -1, group_) != 0 && errno != EPERM) || ::fchmod(fd, mode) != 0) {
    return fail_errno("cannot set the permissions of " + path, kChooseAnother);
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
  const std::string path = path_of(profile.name);
  if (shared_->refuses_windows) {
    return fail("cannot store " + path + ": kept profiles have reached the last 5% of the disk",
                "free some space there, or release a range that `wick keep --list` shows", ENOSPC);
  }
  NewFile file = WICK_TRY(write(kIncompleteName, path, bytes));
  const Result<> renamed = file.rename(NewFile::Existing::kRefuse);
  // If only the sync failed the file is there, and the caller is going to store these samples again.
  if (!renamed && renamed.error().code != EEXIST) ::unlink(path.c_str());
  WICK_CHECK(renamed);
  return profile;
}

void Store::refuse_windows(bool refuse) { shared_->refuses_windows = refuse; }

Result<NewFile> Store::write(std::string_view temporary, const std::string& path,
                             std::string_view bytes) const {
  NewFile file = WICK_TRY(NewFile::create(path_of(temporary), path, 0600));
  WICK_CHECK(share(file.fd(), 0640, path));
  if (Result<> written = file.write(bytes); !written) {
    written.error().fix = "free some space there, or lower storage.max_size";
    return Failure(written.error());
  }
  return file;
}

Result<NewFile> Store::write_merged(const StoredProfile& profile, std::string_view bytes) {
  WICK_CHECK(claim());
  return write(kMergingName, path_of(profile.name), bytes);
}

Result<std::vector<StoredProfile>> Store::list() const { return WICK_TRY(list_folder(profiles_)).profiles; }

Result<std::vector<StoredProfile>> Store::sweep() {
  FolderListing listing = WICK_TRY(list_folder(profiles_));
  if (listing.profiles.empty()) return std::move(listing.profiles);
  WICK_CHECK(claim());
  // The rename of the file that holds them must be on the disk first.
  if (!listing.superseded.empty()) WICK_CHECK(sync_path(profiles_));
  for (const StoredProfile& profile : listing.superseded) WICK_CHECK(remove(profile));
  return std::move(listing.profiles);
}

Result<Fd> Store::open_profile(std::string_view name) const {
  if (!parse_profile_name(name)) {
    return fail_invalid("that is not the name of a stored profile", "take a name from `wick list`");
  }
  return open_file(path_of(name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

bool Store::has(const StoredProfile& profile) const {
  return ::access(path_of(profile.name).c_str(), F_OK) == 0;
}

Result<> Store::remove(const StoredProfile& profile) {
  const std::string path = path_of(profile.name);
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot delete " + path);
  return {};
}

// Like df, it leaves out the blocks kept for root.
Result<uint64_t> Store::reserve_shortfall() const {
  struct statvfs disk{};
  if (::statvfs(profiles_.c_str(), &disk) != 0)
    return fail_errno("cannot read the free space of " + profiles_);
  const uint64_t reserve = (disk.f_blocks - disk.f_bfree + disk.f_bavail) * kReservedPercent / 100;
  return reserve > disk.f_bavail ? (reserve - disk.f_bavail) * disk.f_frsize : 0;
}

}  // namespace wick
