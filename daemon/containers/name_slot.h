// Where a search leaves one container's names for the window. Any thread may use it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "daemon/containers/names.h"

namespace wick {

class NameSlot {
 public:
  // Rows keep the labels that they were made with, so a container's first ones wait this long for its names.
  static constexpr std::chrono::seconds kPatience{1};

  explicit NameSlot(std::chrono::nanoseconds patience = kPatience)
      : deadline_(std::chrono::steady_clock::now() + patience) {}

  // Waits until the search is over, but not past the patience since the slot was made. Null without names.
  [[nodiscard]] std::shared_ptr<const ContainerNames> wait() const {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline_, [this] { return is_final_; });
    return names_;
  }

  [[nodiscard]] bool has_found_nothing() const {
    const std::lock_guard lock(mutex_);
    return is_final_ && !names_;
  }

  void set(const ContainerNames& names, bool is_final) {
    const std::lock_guard lock(mutex_);
    if (names != (names_ ? *names_ : ContainerNames()))
      names_ = std::make_shared<const ContainerNames>(names);
    is_final_ = is_final;
    changed_.notify_all();
  }

 private:
  std::chrono::steady_clock::time_point deadline_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::shared_ptr<const ContainerNames> names_;
  bool is_final_ = false;
};

}  // namespace wick
