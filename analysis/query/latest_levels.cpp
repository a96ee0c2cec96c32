#include "analysis/query/latest_levels.h"

#include <algorithm>

#include "profile/schema.h"

namespace wick {
namespace {

// So many profiles queue behind one that waits. That keeps a few named files in order, of which the first
// gives the default metric, and does not keep a day of windows in memory.
constexpr size_t kMostQueued = 4;

// Returns whether there were any.
bool remove_replaced(Profile& profile, const Readings& readings, const LatestReadings& latest, size_t place) {
  std::vector<bool> is_latest;
  is_latest.reserve(readings.all.size());
  for (const Reading& reading : readings.all) is_latest.push_back(latest.has(reading, place));
  if (std::ranges::count(is_latest, false) == 0) return false;

  const size_t width = profile.columns.size();
  bool has_removed = false;
  size_t kept = 0;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const std::span<int64_t> values = std::span(profile.values).subspan(i * width, width);
    if (has_snapshot(profile, i) && !is_latest[readings.of(profile.samples[i])]) {
      has_removed = true;
      for (size_t column = 0; column < width; ++column) {
        if (is_snapshot(profile.columns[column].name)) values[column] = 0;
      }
      if (std::ranges::all_of(values, std::logical_not())) continue;
    }
    if (kept != i) std::ranges::copy(values, &profile.values[kept * width]);
    profile.samples[kept++] = profile.samples[i];
  }
  profile.samples.resize(kept);
  profile.values.resize(kept * width);
  return has_removed;
}

}  // namespace

Result<> LatestLevels::add(Profile profile, Readings readings) {
  const size_t place = readings.is_window ? 0 : ++added_;
  for (const Reading& reading : readings.all) latest_.add(reading, place);
  waiting_.push_back({std::move(profile), std::move(readings), place});
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    if (!has_latest(*next)) {
      WICK_CHECK(pass_on(*next));
      next = waiting_.erase(next);
    } else if (waiting_.size() > kMostQueued) {
      ++next;
    } else {
      break;
    }
  }
  return {};
}

Result<bool> LatestLevels::finish() {
  for (; !waiting_.empty(); waiting_.pop_front()) WICK_CHECK(pass_on(waiting_.front()));
  return has_left_out_;
}

bool LatestLevels::has_latest(const Waiting& waiting) const {
  return std::ranges::any_of(waiting.readings.all,
                             [&](const Reading& reading) { return latest_.has(reading, waiting.place); });
}

Result<> LatestLevels::pass_on(Waiting& waiting) {
  has_left_out_ |= remove_replaced(waiting.profile, waiting.readings, latest_, waiting.place);
  return visit_(std::move(waiting.profile));
}

Profile with_latest_levels(Profile window) {
  pin_levels(window);
  const Readings readings = ReadingFinder().find(window, true, true);
  LatestReadings latest;
  for (const Reading& reading : readings.all) latest.add(reading, 0);
  remove_replaced(window, readings, latest, 0);
  return window;
}

}  // namespace wick
