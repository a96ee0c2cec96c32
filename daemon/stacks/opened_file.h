// One opening of a sampled file. While it exists it takes descriptors, and its file system cannot be
// unmounted. Any thread may use it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "base/result.h"
#include "symbolizer/worker/worker.h"

namespace wick {

// A file as one mount shows it.
struct MountedInode {
  uint64_t mount = 0;
  uint64_t inode = 0;
  bool operator==(const MountedInode&) const = default;
};

class OpenedFile {
 public:
  static constexpr size_t kDescriptors = 3;

  // Runs `open` in the background: a file system or a wedged process can block that for ever. The opening
  // exists at least until then, and `claim` as long as it does.
  static std::shared_ptr<const OpenedFile> start(std::function<Result<CodeFile>()> open,
                                                 std::shared_ptr<const void> claim);
  static std::shared_ptr<const OpenedFile> of(Result<CodeFile> code);

  // Gives up a few seconds after the start.
  [[nodiscard]] Result<const CodeFile*> wait() const;

  // These do not wait.
  [[nodiscard]] bool is_pending() const;
  [[nodiscard]] bool has_failed() const { return !is_pending() && !code_.get(); }
  [[nodiscard]] std::optional<MountedInode> identity() const {
    return is_pending() ? std::nullopt : identity_;
  }

 private:
  void settle(Result<CodeFile> code);

  std::shared_ptr<const void> claim_;
  std::promise<Result<CodeFile>> promise_;
  std::shared_future<Result<CodeFile>> code_ = promise_.get_future();
  std::optional<MountedInode> identity_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace wick
