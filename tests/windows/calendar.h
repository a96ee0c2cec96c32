// What differs from one hour of the made host to the next: times, pids and load.
//
// Every profile is first made for the model hour, and then moved to its own.
#pragma once

#include <random>

#include "profile/profile.h"

namespace wick {

inline constexpr WallTime kModelHour{std::chrono::days(20'000)};

// Pids and tids below this last until the next deploy. The others are new in each hour.
inline constexpr int64_t kFirstBriefId = 1'000'000;
inline constexpr int64_t kBriefIdsPerHour = 100'003;
int64_t brief_id(int64_t number);

// Whether the label's number is a pid or a tid.
bool is_id(std::string_view key);

// The window that begins just after `minute`. Every hour has the same delays.
TimeSpan window_at(WallTime minute);

class Calendar {
 public:
  explicit Calendar(WallTime first_hour) : first_hour_(first_hour) {}

  [[nodiscard]] int64_t deploys_before(WallTime hour) const;

  // From the model hour to `hour`. `names` has the profile's strings.
  void move(Profile& profile, const Profile& names, WallTime hour, std::mt19937_64& random) const;

 private:
  void move_labels(std::vector<Label>& labels, const Profile& names, WallTime hour) const;

  WallTime first_hour_;
};

}  // namespace wick
