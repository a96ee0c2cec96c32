// The owner of a file descriptor, and whole-file reads and writes.
#pragma once

#include <fcntl.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace wick {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(std::exchange(other.fd_, -1));
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

// Always adds O_CLOEXEC.
Result<Fd> open_file(const std::string& path, int flags = O_RDONLY, mode_t mode = 0);

// A pidfd. If it is empty, errno says why.
Fd open_process(pid_t pid);

// Whether `path` names that open file. `flags` is for fstatat, such as AT_SYMLINK_NOFOLLOW.
bool is_at(const Fd& file, const std::string& path, int flags = 0);

// Reads to the end. More than `limit` bytes is an error with the code EFBIG.
Result<std::string> read_all(int fd, size_t limit);
Result<std::string> read_file(const std::string& path, size_t limit);

// The number in a file such as a sysctl.
std::optional<int64_t> read_number(const std::string& path);

// `action` and `fix` are those of fail_errno().
Result<> write_all(int fd, std::string_view bytes, std::string_view action = "write failed",
                   const char* fix = "");

// A file in memory that holds `bytes`, positioned at its start.
Result<Fd> memory_file(std::string_view bytes);

}  // namespace wick
