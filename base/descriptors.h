// How a process's limit on open files is divided, so that neither the programs on the host nor the socket's
// clients can take the descriptors that sampling, storing and answering need.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>

namespace wick {

// By the limit as it is now.
struct DescriptorShares {
  size_t limit = 0;
  size_t clients = 0;   // A quarter.
  size_t programs = 0;  // For sampled files and processes: what the clients and Wick's own needs leave.
};

DescriptorShares descriptor_shares();

// Counts the descriptors of one kind of use. One thread claims them, and any may give them back.
class DescriptorPool {
 public:
  explicit DescriptorPool(size_t size) : size_(size) {}

  // They are taken until the last copy of the result has gone. Null if too few are left.
  std::shared_ptr<const void> claim(size_t count);

  void resize(size_t size) { size_ = size; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool ran_out_within(std::chrono::seconds time) const;

 private:
  size_t size_;
  std::shared_ptr<std::atomic<size_t>> taken_ = std::make_shared<std::atomic<size_t>>(0);
  std::optional<std::chrono::steady_clock::time_point> ran_out_;
};

}  // namespace wick
