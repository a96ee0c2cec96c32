// The heat maps, lanes and stalls of a saved report. They are worked out here, each to a bounded size, and
// the page only selects among them: see web/ui/offline/stalls.ts.
#pragma once

#include <deque>
#include <nlohmann/json_fwd.hpp>

#include "analysis/reports/heat_map.h"
#include "analysis/reports/lanes.h"
#include "analysis/reports/stalls.h"

namespace wick {

class SavedStalls {
 public:
  explicit SavedStalls(const TimeRange& range);

  // A metric that cannot be added up, as when tools disagree on its unit, only loses its own view.
  Result<> add(const Profile& profile);

  [[nodiscard]] nlohmann::json json() const;

 private:
  struct Heat {
    Heat(std::string_view metric, const TimeRange& range, bool without_parked);

    HeatMap map;
    bool no_parked;
    bool has_failed = false;
  };

  std::deque<Heat> heat_;
  Lanes lanes_;
  bool lanes_have_failed_ = false;
  Stalls stalls_;
  Stalls with_parked_;  // Apart, or the long waits of idle threads would take all the room.
};

}  // namespace wick
