// Buffered reads from a file that another process may cut short at any moment, so that it cannot be mapped.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace wick {

class FileBytes {
 public:
  // Nothing past `size` is read. Each read takes `ahead` bytes more than was asked for.
  FileBytes(int fd, uint64_t size, size_t ahead) : fd_(fd), size_(size), ahead_(ahead) {}

  [[nodiscard]] uint64_t size() const { return size_; }

  // Fewer bytes at the end of the file, or on an error. Valid until the next call.
  std::string_view at(uint64_t place, size_t count) {
    if (place >= size_) return {};
    count = std::min<uint64_t>(count, size_ - place);
    if (place < first_ || place + count > first_ + buffer_.size()) {
      first_ = place;
      buffer_.resize(std::min<uint64_t>(count + ahead_, size_ - place));
      buffer_.resize(std::max<ssize_t>(::pread(fd_, buffer_.data(), buffer_.size(), place), 0));
    }
    return std::string_view(buffer_).substr(place - first_, count);
  }

 private:
  int fd_;
  uint64_t size_;
  size_t ahead_;
  uint64_t first_ = 0;
  std::string buffer_;
};

}  // namespace wick
