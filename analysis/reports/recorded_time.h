// The time in which samples could be taken: what profiles cover, each moment once, less their pauses.
#pragma once

#include <chrono>
#include <vector>

#include "profile/profile.h"

namespace wick {

class RecordedTime {
 public:
  void add(const Profile& profile);

  // In order, and apart from each other. A profile without a start is in none.
  [[nodiscard]] std::vector<Episode> stretches() const;
  [[nodiscard]] std::chrono::nanoseconds length() const;

 private:
  std::vector<Episode> stretches_;
  int64_t undated_ = 0;  // Nanoseconds.
};

}  // namespace wick
