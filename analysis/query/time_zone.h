// What a clock on the wall shows, and when it showed it.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

class TimeZone {
 public:
  // The C library's, so that every form of TZ means what it does to `date`. absl reads only zone files.
  TimeZone() = default;

  // "", "UTC", "+02:00", "Europe/Berlin", or an abbreviation that the local zone uses, such as "CEST".
  static Result<TimeZone> named(const std::string& name);

  [[nodiscard]] absl::CivilSecond clock_at(absl::Time time) const;

  // None if the clock skipped it, and two if it was set back over it: the earlier first.
  [[nodiscard]] std::vector<absl::Time> times_of(absl::CivilSecond clock) const;

  // The first moment at which the clock showed this or more.
  [[nodiscard]] absl::Time reaches(absl::CivilSecond clock) const;

  // RFC 3339, to the second.
  [[nodiscard]] std::string format(absl::Time time, int decimals = 0) const;

  // Empty unless it was named by one. It then has only the times that the abbreviation applies to.
  [[nodiscard]] const std::string& abbreviation() const { return abbreviation_; }

 private:
  [[nodiscard]] absl::Duration offset_at(absl::Time time) const;

  std::optional<absl::TimeZone> other_;
  std::string abbreviation_;
};

}  // namespace wick
