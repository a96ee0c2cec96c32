#include "symbolizer/locate/path_rights.h"

#include <absl/strings/str_split.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <deque>
#include <filesystem>
#include <vector>

#include "base/account.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

constexpr int kMostLinks = 40;  // As in the kernel.

// A file without an ACL has its group's entry alone.
std::vector<posix_acl_xattr_entry> acl_of(const LocatedFile& file) {
  constexpr size_t kHeader = sizeof(posix_acl_xattr_header);
  const auto group_bits = static_cast<uint16_t>((file.status.st_mode & S_IRWXG) >> 3);
  std::string bytes(XATTR_SIZE_MAX, '\0');
  const ssize_t size =
      ::getxattr(link_to(file.handle).data(), "system.posix_acl_access", bytes.data(), bytes.size());
  if (group_bits == 0 || size <= static_cast<ssize_t>(kHeader)) return {{ACL_GROUP_OBJ, group_bits, 0}};
  std::vector<posix_acl_xattr_entry> entries((size - kHeader) / sizeof(posix_acl_xattr_entry));
  std::memcpy(entries.data(), &bytes[kHeader], entries.size() * sizeof(posix_acl_xattr_entry));
  for (posix_acl_xattr_entry& entry : entries) entry.e_perm &= group_bits;  // Those are the mask.
  return entries;
}

// `right` is ACL_READ or ACL_EXECUTE.
bool has_right(uid_t user, const LocatedFile& file, mode_t right) {
  if (user == 0 || user == ::geteuid()) return true;
  if (user == file.status.st_uid) return (file.status.st_mode >> 6 & right) != 0;
  bool is_in_a_group = false;
  for (const posix_acl_xattr_entry& entry : acl_of(file)) {
    if (entry.e_tag == ACL_USER && entry.e_id == user) return (entry.e_perm & right) != 0;
    if (entry.e_tag != ACL_GROUP && entry.e_tag != ACL_GROUP_OBJ) continue;
    if (!is_in_group(user, entry.e_tag == ACL_GROUP ? entry.e_id : file.status.st_gid)) continue;
    if ((entry.e_perm & right) != 0) return true;
    is_in_a_group = true;
  }
  return !is_in_a_group && (file.status.st_mode & right) != 0;
}

std::optional<LocatedFile> with_status(int fd) {
  LocatedFile file{Fd(fd)};
  return fd >= 0 && ::fstat(fd, &file.status) == 0 ? std::optional(std::move(file)) : std::nullopt;
}

std::optional<LocatedFile> open_folder(const std::string& path) {
  return with_status(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

class Walk {
 public:
  Walk(const Users& users, const std::string& folder)
      : users_(users), at_(open_folder(folder.empty() ? "/" : folder)), depth_(folder.empty() ? -1 : 0) {}

  std::optional<LocatedFile> to(const std::string& path) && {
    put_first(path);
    while (at_ && !names_.empty()) {
      const std::string name = std::move(names_.front());
      names_.pop_front();
      step(name);
    }
    if (!at_) return std::nullopt;
    if (at_->status.st_nlink > 1) linkers_.insert(folder_owner_);
    for (const Users* const some : std::array<const Users*, 2>{&users_, &linkers_}) {
      if (const std::optional<uid_t> user = first_without(*some, ACL_READ)) refusal_ = {*user, false};
    }
    at_->refusal = refusal_;
    return std::move(at_);
  }

 private:
  void put_first(const std::string& path) {
    const std::vector<std::string> names = absl::StrSplit(path, '/', absl::SkipEmpty());
    names_.insert(names_.begin(), names.begin(), names.end());
  }

  [[nodiscard]] std::optional<uid_t> first_without(const Users& users, mode_t right) const {
    const auto user = std::ranges::find_if(users, [&](uid_t each) { return !has_right(each, *at_, right); });
    return user != users.end() ? std::optional(*user) : std::nullopt;
  }

  void step(const std::string& name) {
    std::optional<uid_t> refused = first_without(linkers_, ACL_EXECUTE);
    if (!refused && depth_ < 0) refused = first_without(users_, ACL_EXECUTE);
    if (refused && !refusal_) refusal_ = {*refused, true};

    // Only with O_DIRECTORY is an automount made.
    constexpr int kFlags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    std::optional<LocatedFile> next =
        with_status(::openat(at_->handle.get(), name.c_str(), kFlags | O_DIRECTORY));
    if (!next) next = with_status(::openat(at_->handle.get(), name.c_str(), kFlags));
    folder_owner_ = at_->status.st_uid;
    if (next && S_ISLNK(next->status.st_mode)) return follow(*next);
    if (depth_ >= 0 && name != ".") depth_ += name == ".." ? -1 : 1;
    at_ = std::move(next);
  }

  // By its text, so that a link in /proc leads nowhere that a path could not.
  void follow(const LocatedFile& link) {
    std::array<char, PATH_MAX> target{};
    if (++links_ > kMostLinks || ::readlinkat(link.handle.get(), "", target.data(), target.size() - 1) <= 0)
      return at_.reset();
    linkers_.insert({link.status.st_uid, folder_owner_});
    put_first(target.data());
    if (target[0] != '/') return;
    at_ = open_folder("/");
    depth_ = -1;
  }

  const Users& users_;
  std::optional<LocatedFile> at_;
  int depth_;  // Below the given folder. Negative once the walk has left it, or without one.
  std::deque<std::string> names_;
  Users linkers_;
  uid_t folder_owner_ = 0;
  int links_ = 0;
  std::optional<Refusal> refusal_;
};

}  // namespace

uid_t writer_of(const struct stat& status) {
  if ((status.st_mode & S_IWOTH) != 0) return kAnyone;
  if ((status.st_mode & S_IWGRP) == 0) return status.st_uid;
  // Many systems give each user a group of their own, and the umask 002.
  return primary_group(status.st_uid) == status.st_gid ? status.st_uid : kAnyone;
}

std::optional<LocatedFile> locate_for(const Users& users, const std::string& path,
                                      const std::string& folder) {
  std::error_code ignored;
  return Walk(users, folder).to(folder.empty() ? std::filesystem::absolute(path, ignored).string() : path);
}

}  // namespace wick
