// The value of a gauge for a stretch of time: what there was at its last moment. If none of the selected
// processes lived until then, it is the last moment at which one did. Each host has a last moment of its own.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

// The label `host`, or else the profile's own.
const std::string& host_of(const Profile& profile, LabelSetId labels);

// Passes profiles on with only those rows of the gauge, so that whatever adds them up is right. A profile
// that has the last moment so far waits here.
class LastMoment {
 public:
  LastMoment(std::string gauge, std::function<Result<>(const Profile&)> visit)
      : gauge_(std::move(gauge)), visit_(std::move(visit)) {}

  Result<> add(Profile profile);
  Result<> finish();

 private:
  struct Moment {
    WallTime time;
    size_t profile = 0;  // Of two recordings of one moment, the later counts.
  };
  struct Waiting {
    Profile profile;
    size_t number = 0;
  };

  Result<> pass_on(Waiting& waiting);

  std::string gauge_;
  std::function<Result<>(const Profile&)> visit_;
  std::map<std::string, Moment> last_;  // By host.
  std::list<Waiting> waiting_;
  size_t added_ = 0;
};

// The same for each step of a timeline.
class GaugeSteps {
 public:
  using Amounts = std::map<uint32_t, int64_t>;  // By lane.

  void add(const std::string& host, uint32_t lane, TimeSpan stretch, int64_t value);

  // By the step's number since the epoch. A step without any row is not there.
  [[nodiscard]] std::map<int64_t, Amounts> by_step(std::chrono::nanoseconds step) const;

 private:
  struct Row {
    TimeSpan stretch;
    uint32_t lane = 0;
    int64_t value = 0;
  };
  std::map<std::string, std::vector<Row>> hosts_;
};

}  // namespace wick
