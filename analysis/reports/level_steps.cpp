#include "analysis/reports/level_steps.h"

#include "profile/saturate.h"

namespace wick {

void LevelSteps::add(const Readings& readings, std::vector<Amounts> amounts) {
  const size_t place = readings.is_window ? 0 : ++added_;
  for (size_t i = 0; i < amounts.size(); ++i) {
    if (readings.all[i].taken != WallTime())
      entries_.push_back({readings.all[i], place, std::move(amounts[i])});
  }
}

std::map<int64_t, LevelSteps::Amounts> LevelSteps::by_step(int64_t step) const {
  const auto step_of = [step](const Entry& entry) {
    return entry.reading.taken.time_since_epoch() / std::chrono::seconds(1) / step;
  };
  std::map<int64_t, LatestReadings> latest;
  for (const Entry& entry : entries_) latest[step_of(entry)].add(entry.reading, entry.place);
  std::map<int64_t, Amounts> steps;
  for (const Entry& entry : entries_) {
    if (!latest[step_of(entry)].has(entry.reading, entry.place)) continue;
    Amounts& sums = steps[step_of(entry)];
    for (const auto& [lane, amount] : entry.amounts) sums[lane] = saturating_add(sums[lane], amount);
  }
  return steps;
}

}  // namespace wick
