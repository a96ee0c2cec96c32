#include "daemon/containers/node_files.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

#include "base/abandonable.h"
#include "base/text.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

// Room to find out that there is more, even if it is a directory's longest entry.
constexpr size_t kBufferBytes = NodeFiles::kMostBytes + sizeof(dirent64);

// These two return a size, or a negative errno, and allocate nothing.

ssize_t fill_from_directory(const Fd& located, std::span<char> buffer) {
  const Fd directory(::openat(located.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return -errno;
  for (size_t size = 0; size <= NodeFiles::kMostBytes;) {
    const ssize_t more = ::getdents64(directory.get(), &buffer[size], buffer.size() - size);
    if (more <= 0) return more < 0 ? -errno : static_cast<ssize_t>(size);
    size += more;
  }
  return -EFBIG;
}

// No further than its size, which is 0 for the files in /proc whose reading blocks or consumes.
ssize_t fill_from_file(const Fd& located, std::span<char> buffer) {
  struct stat status{};
  if (::fstat(located.get(), &status) != 0) return -errno;
  if (!S_ISREG(status.st_mode)) return -EMEDIUMTYPE;
  if (static_cast<uint64_t>(status.st_size) > NodeFiles::kMostBytes) return -EFBIG;
  const Fd file = open_located(located);
  if (!file) return -errno;
  ssize_t size = 0;
  while (size < status.st_size) {
    const ssize_t more = ::read(file.get(), &buffer[size], status.st_size - size);
    if (more <= 0) return more < 0 ? -errno : size;
    size += more;
  }
  return size;
}

Failure failure_of(const NodePath& path, int code) {
  const std::string action = "cannot read " + printable(path.text());
  if (code == EFBIG) return fail(action + ": it is larger than 8 MiB", "", code);
  if (code == EMEDIUMTYPE) return fail(action + ": it is not a regular file", "", code);
  if (code == ELOOP) return fail(action + ": it is behind a symbolic link", "", code);
  return fail_errno(action, "", code == ENOTDIR ? ENOENT : code);
}

}  // namespace

NodeFiles::NodeFiles(std::string root, std::optional<NodeUser> user)
    : root_(std::move(root)),
      user_(user),
      buffer_(::mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  // Or else a huge page would be cleared for a file of a few kilobytes.
  if (buffer_ != MAP_FAILED) ::madvise(buffer_, kBufferBytes, MADV_NOHUGEPAGE);
}

NodeFiles::~NodeFiles() {
  if (buffer_ != MAP_FAILED) ::munmap(buffer_, kBufferBytes);
}

Result<std::string_view> NodeFiles::load(const NodePath& path, bool is_directory) {
  if (buffer_ == MAP_FAILED) return failure_of(path, ENOMEM);
  const std::span buffer(static_cast<char*>(buffer_), kBufferBytes);
  const auto fill = [&]() -> ssize_t {
    const Fd root(::open(root_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!root || (user_ && !take_rights_of(user_->uid, user_->gid))) return -errno;
    Fd located = locate_in_root(root, path.base.c_str());
    if (located && !path.below.empty())
      located = locate_in_root(located, path.below.c_str(), RESOLVE_NO_SYMLINKS);
    if (!located) return -errno;
    return is_directory ? fill_from_directory(located, buffer) : fill_from_file(located, buffer);
  };
  ssize_t size = -EAGAIN;
  run_abandonable([&] { size = fill(); });
  if (size < 0) return failure_of(path, static_cast<int>(-size));
  return std::string_view(buffer.data(), size);
}

Result<std::string_view> NodeFiles::read(const NodePath& path) { return load(path, false); }

Result<std::vector<std::string_view>> NodeFiles::list(const NodePath& path) {
  std::vector<std::string_view> names;
  for (std::string_view rest = WICK_TRY(load(path, true)); !rest.empty();) {
    const auto* const entry = reinterpret_cast<const dirent64*>(rest.data());
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.push_back(name);
    rest.remove_prefix(entry->d_reclen);
  }
  return names;
}

}  // namespace wick
