// Passes profiles on with only the latest snapshot of their levels, so that whatever adds them up is right.
//
// A profile waits here until its snapshot is replaced or the input ends. Its other columns stay whole.
#pragma once

#include <functional>
#include <list>

#include "analysis/query/snapshots.h"
#include "base/result.h"

namespace wick {

class LatestLevels {
 public:
  explicit LatestLevels(std::function<Result<>(Profile)> visit) : visit_(std::move(visit)) {}

  Result<> add(Profile profile, Readings readings);

  // Passes on the rest. Returns whether any value was left out.
  Result<bool> finish();

 private:
  struct Waiting {
    Profile profile;
    Readings readings;
    size_t place = 0;
  };

  [[nodiscard]] bool has_latest(const Waiting& waiting) const;
  Result<> pass_on(Waiting& waiting);

  std::function<Result<>(Profile)> visit_;
  LatestReadings latest_;
  std::list<Waiting> waiting_;
  size_t added_ = 0;
  bool has_left_out_ = false;
};

// The same for one of the daemon's files on its own.
Profile with_latest_levels(Profile window);

}  // namespace wick
