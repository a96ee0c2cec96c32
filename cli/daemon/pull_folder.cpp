#include "cli/daemon/pull_folder.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "profile/pprof/pprof.h"
#include "profile/store/new_file.h"
#include "profile/store/profile_folder.h"

namespace wick {
namespace {

constexpr const char* kIncompleteName = "/.pull.incomplete";

Failure unsound(const std::string& reason) { return fail(reason, {}, EBADMSG); }

// Reads the copy back, and not the bytes that were meant to be written.
Result<> check_copy(int fd, const Original* original) {
  ::lseek(fd, 0, SEEK_SET);
  const Result<std::string> bytes = read_all(fd, pprof_limits::kBytes);
  if (!bytes) return unsound(bytes.error().message);
  if (original != nullptr && (bytes->size() != original->bytes || file_checksum(fd) != original->crc)) {
    return unsound("the copy does not have the daemon's checksum");
  }
  const Result<Profile> profile = decode_pprof(*bytes);
  return profile ? Result<>() : unsound(profile.error().message);
}

// A new folder is safe only once its parent is synced. Others are kept out, as they are from the store.
Result<> make_folder(const std::filesystem::path& path) {
  if (::access(path.c_str(), F_OK) == 0) return {};
  const std::filesystem::path parent = path.has_parent_path() ? path.parent_path() : ".";
  if (parent != path) WICK_CHECK(make_folder(parent));
  if (::mkdir(path.c_str(), 0750) != 0 && errno != EEXIST) {
    return fail_errno("cannot create the directory " + printable(path.native()),
                      "name a directory that you can write to");
  }
  return sync_path(parent);
}

}  // namespace

Result<PullFolder> PullFolder::open(const std::string& path) {
  WICK_CHECK(make_folder(path));
  Fd lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock)
    return fail_errno("cannot open the directory " + printable(path),
                      "name a directory that you can write to");
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK)
      return fail_errno("cannot lock " + printable(path), "pull into a local directory");
    return fail("another `wick pull` is writing to " + printable(path), "wait for it to end");
  }
  ::unlink((path + kIncompleteName).c_str());
  PullFolder folder(path, std::move(lock));
  const FolderListing listing = WICK_TRY(list_folder(path));
  WICK_CHECK(sync_path(path));
  for (const StoredProfile& profile : listing.superseded) WICK_CHECK(folder.remove(profile));
  for (const StoredProfile& profile : listing.profiles) folder.files_.emplace(profile.name, profile);
  return folder;
}

const StoredProfile* PullFolder::find(const std::string& name) const {
  const auto found = files_.find(name);
  return found == files_.end() ? nullptr : &found->second;
}

PullFolder::Overlap PullFolder::overlap(const StoredProfile& profile, const Sources& windows) const {
  Overlap overlap;
  for (auto entry = files_.lower_bound(profile_name(profile.hour(), {}));
       entry != files_.end() && entry->second.hour() == profile.hour(); ++entry) {
    const StoredProfile& file = entry->second;
    if (file.name == profile.name || file.start > profile.end() || file.end() < profile.start) continue;
    const Sources held = read_sources(file, path_).value_or(Sources());
    const size_t shared = std::ranges::count_if(
        held, [&](uint64_t window) { return std::ranges::binary_search(windows, window); });
    if (shared == 0) continue;
    overlap.files.push_back(file);
    overlap.windows += shared;
    overlap.holds_others |= shared < held.size();
  }
  return overlap;
}

Result<> PullFolder::add(const StoredProfile& profile, std::string_view bytes, const Original& original,
                         const std::vector<StoredProfile>& replaced) {
  NewFile file = WICK_TRY(NewFile::create(path_ + kIncompleteName, path_ + "/" + profile.name, 0640));
  WICK_CHECK(file.write(bytes));
  WICK_CHECK(check_copy(file.fd(), &original));
  WICK_CHECK(file.rename(NewFile::Existing::kReplace));
  files_.insert_or_assign(profile.name, profile);
  for (const StoredProfile& old : replaced) WICK_CHECK(remove(old));
  return {};
}

Result<> PullFolder::verify(const StoredProfile& copy, const Original* original) const {
  const Fd file = WICK_TRY(open_file(path_ + "/" + copy.name, O_RDONLY | O_NOFOLLOW));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || ::fsync(file.get()) != 0)
    return fail_errno("cannot sync " + copy.name);
  if (original != nullptr && status.st_dev == original->device && status.st_ino == original->inode &&
      status.st_nlink == 1) {
    return fail(printable(path_) + " is the daemon's own directory", "pull into another one");
  }
  return check_copy(file.get(), original);
}

bool PullFolder::has_values_of(const StoredProfile& copy, std::string_view original) const {
  const std::string path = path_ + "/" + copy.name;
  const Result<Profile> ours = read_file(path, pprof_limits::kBytes).and_then(decode_pprof);
  const Result<Profile> theirs = decode_pprof(original);
  return ours && theirs && ours->values == theirs->values && sync_path(path);
}

Result<> PullFolder::remove(const StoredProfile& profile) {
  const std::string path = path_ + "/" + profile.name;
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot delete " + printable(path));
  files_.erase(profile.name);
  return {};
}

}  // namespace wick
