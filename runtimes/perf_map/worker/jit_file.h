// A perf map or a jitdump that its process may still be writing. Each part of it is read once.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtimes/perf_map/worker/jit_format.h"

namespace wick {

class JitFile {
 public:
  static constexpr uint64_t kMaxBytes = UINT32_MAX;
  static constexpr uint64_t kMaxBytesAtOnce = uint64_t{32} << 20;

  // Reads what is new in the file, or all of it if it was written anew, and answers for each address. If more
  // is new than it reads at once, it fails with the code EAGAIN, and the next call goes on.
  Result<std::vector<Symbolized>> symbolize(int fd, std::span<const uint64_t> addresses);

  [[nodiscard]] bool is_catching_up() const { return is_catching_up_; }
  [[nodiscard]] size_t bytes() const { return sizeof(*this) + ends_.size() + ranges_.bytes(); }

 private:
  Result<> catch_up(int fd, uint64_t size);
  [[nodiscard]] std::string read_ends(int fd) const;

  std::unique_ptr<JitFormat> format_;
  CodeRanges ranges_;
  uint64_t size_ = 0;  // These two as of the last call.
  std::pair<int64_t, int64_t> modified_;
  uint64_t read_ = 0;
  bool is_catching_up_ = false;
  std::string ends_;  // The first and the last bytes of what has been read.
};

}  // namespace wick
