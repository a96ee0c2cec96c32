#include "web/server/saved_stalls.h"

#include <nlohmann/json.hpp>

#include "analysis/query/filter.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr std::chrono::minutes kHeatLength{30};
constexpr int64_t kLaneSteps = 3200;  // More than are served, since the page cannot ask for finer ones.
constexpr size_t kLaneThreads = 150;
constexpr size_t kStalls = 2000;
constexpr size_t kParkedWaits = 500;

nlohmann::json list_json(const Stalls& stalls) {
  const StallTable table = stalls.table();
  nlohmann::json fields = stalls_json({header_of(table, {}), table});
  for (size_t i = 0; i < table.stalls.size(); ++i) {
    const StallStack& whole = *table.stalls[i].stack;
    for (const FrameLevel level : {FrameLevel::kScript, FrameLevel::kApp}) {
      if (const StallStack shown = whole.shown_at(level); shown.frames.size() < whole.frames.size())
        fields["stalls"][i]["folded"][std::string(name_of(level))] = stack_json(shown);
    }
  }
  return fields;
}

bool has_cells(const HeatTable& table) {
  return std::ranges::any_of(table.columns,
                             [](const HeatColumn& one) { return one.cells != HeatColumn().cells; });
}

}  // namespace

SavedStalls::Heat::Heat(std::string_view metric, const TimeRange& range, bool without_parked)
    : map(std::string(metric), range, kHeatLength), no_parked(without_parked) {}

SavedStalls::SavedStalls(const TimeRange& range)
    : lanes_(range, kLaneSteps, kLaneThreads),
      stalls_({.limit = kStalls}),
      with_parked_({.has_parked = true, .limit = kParkedWaits}) {
  // Those whose rows can have a fine time.
  for (const std::string_view metric : {kColumns.cpu, kColumns.samples, kColumns.runqueue, kColumns.blocked,
                                        kColumns.off_cpu, kColumns.wall, kColumns.overrun}) {
    heat_.emplace_back(metric, range, false);
    if (includes_blocked(metric) || metric == kColumns.overrun) heat_.emplace_back(metric, range, true);
  }
}

Result<> SavedStalls::add(const Profile& profile) {
  std::optional<Profile> unparked;
  if (find_column(profile, kColumns.blocked) || find_column(profile, kColumns.overrun))
    WICK_TRY(Filter::compile({.no_parked = true})).apply(unparked.emplace(profile));
  for (Heat& heat : heat_) heat.has_failed |= !heat.map.add(heat.no_parked && unparked ? *unparked : profile);
  lanes_have_failed_ |= !lanes_.add(profile);
  WICK_CHECK(stalls_.add(profile));
  return with_parked_.add(profile);
}

nlohmann::json SavedStalls::json() const {
  nlohmann::json maps = nlohmann::json::array();
  for (const Heat& heat : heat_) {
    const Result<HeatTable> table = heat.map.table();
    if (heat.has_failed || !table || !has_cells(*table)) continue;
    maps.emplace_back(heat_map_json(*table, {}))["no_parked"] = heat.no_parked;
  }
  return {{"heat_maps", std::move(maps)},
          {"lanes", lanes_json(lanes_have_failed_ ? LanesTable() : lanes_.table(), {})},
          {"stalls", list_json(stalls_)},
          {"with_parked", list_json(with_parked_)}};
}

}  // namespace wick
