#include "base/fd.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <fstream>

namespace wick {

void Fd::reset(int fd) {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return fail_errno("cannot open " + path);
  return fd;
}

Fd open_process(pid_t pid) { return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

bool is_at(const Fd& file, const std::string& path, int flags) {
  struct stat held{};
  struct stat named{};
  return ::fstat(file.get(), &held) == 0 && ::fstatat(AT_FDCWD, path.c_str(), &named, flags) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

Result<std::string> read_all(int fd, size_t limit) {
  std::string bytes;
  std::array<char, 65536> chunk;
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(::read(fd, chunk.data(), chunk.size()));
    if (size < 0) return fail_errno("read failed");
    if (size == 0) return bytes;
    if (bytes.size() + size > limit) {
      return fail(fmt::format("larger than the limit of {} bytes", limit), {}, EFBIG);
    }
    bytes.append(chunk.data(), size);
  }
}

Result<std::string> read_file(const std::string& path, size_t limit) {
  const Fd fd = WICK_TRY(open_file(path));
  Result<std::string> bytes = read_all(fd.get(), limit);
  if (!bytes) bytes.error().message = path + ": " + bytes.error().message;
  return bytes;
}

std::optional<int64_t> read_number(const std::string& path) {
  int64_t number = 0;
  return std::ifstream(path) >> number ? std::optional(number) : std::nullopt;
}

Result<> write_all(int fd, std::string_view bytes, std::string_view action, const char* fix) {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    if (const int code = errno; size < 0) return fail_errno(action, fix, code);
    bytes.remove_prefix(size);
  }
  return {};
}

Result<Fd> memory_file(std::string_view bytes) {
  Fd fd(::memfd_create("wick", MFD_CLOEXEC));
  if (!fd) return fail_errno("cannot create a file in memory");
  WICK_CHECK(write_all(fd.get(), bytes));
  ::lseek(fd.get(), 0, SEEK_SET);
  return fd;
}

}  // namespace wick
