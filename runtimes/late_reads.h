// What an engine's description leaves to the daemon, because it is too large for a sample or may not be in
// memory. It is read in the background as soon as the description comes, and only once for each key.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "bpf/runtimes/shared.h"
#include "symbolizer/elf/byte_reader.h"

namespace wick {

// Any thread may use it.
class LateRead : public std::enable_shared_from_this<LateRead> {
 public:
  using Count = std::shared_ptr<std::atomic<uint64_t>>;

  explicit LateRead(Count failures) : failures_(std::move(failures)) {}
  ~LateRead();

  // Unless it has succeeded or is under way.
  void start(const wick_code_record& record);

  // Empty if it has failed, or is taking too long.
  [[nodiscard]] Bytes await() const;

 private:
  void finish(std::vector<uint8_t> bytes);
  void count_failure() const { *failures_ += std::exchange(has_failed_, true) ? 0 : 1; }

  const Count failures_;
  mutable std::mutex mutex_;
  mutable std::condition_variable finished_;
  bool is_reading_ = false;
  mutable bool has_failed_ = false;
  std::chrono::steady_clock::time_point began_;
  std::vector<uint8_t> bytes_;  // Once there are any, they never change.
};

// Runs on the loop's thread.
class LateReads {
 public:
  // Null if the record leaves nothing to read.
  std::shared_ptr<const LateRead> start(const wick_code_record& record);

  // Of those that no code holds.
  void forget_unused();

  // Since the last call. A key counts once, however often it is tried.
  uint64_t take_failures() { return failures_->exchange(0); }

 private:
  struct Entry {
    std::shared_ptr<LateRead> read;
    bool is_used = true;  // Since the last call.
  };

  absl::flat_hash_map<uint64_t, Entry> entries_;
  LateRead::Count failures_ = std::make_shared<std::atomic<uint64_t>>();
};

}  // namespace wick
