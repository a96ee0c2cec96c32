// How large a window's file may be. The controller aims below this, so it bites only on a sudden load or at
// the floor. What windows leave unused is saved, up to a minute's worth.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "daemon/budget/controller.h"

namespace wick {

inline uint64_t disk_per_day(std::optional<uint64_t> configured, size_t cpus) {
  return configured.value_or(std::max<uint64_t>(cpus * 32, 512) << 20);
}

class DiskAllowance {
 public:
  explicit DiskAllowance(double bytes_per_second) : rate_(bytes_per_second) {}

  [[nodiscard]] size_t for_window(Seconds length) const {
    return static_cast<size_t>(saved_ + rate_ * length.count());
  }

  void spend(Seconds length, size_t bytes) {
    saved_ = std::clamp(saved_ + rate_ * length.count() - static_cast<double>(bytes), 0.0,
                        rate_ * kMostSavedSeconds);
  }

 private:
  static constexpr double kMostSavedSeconds = 60;

  double rate_;
  double saved_ = rate_ * kMostSavedSeconds;
};

}  // namespace wick
