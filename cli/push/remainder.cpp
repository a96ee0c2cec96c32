#include "cli/push/remainder.h"

#include <algorithm>
#include <map>

#include "profile/store/merged_stalls.h"
#include "profile/store/time_steps.h"
#include "profile/transform/label_facts.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Keeps the sum of these values, and leaves them all with its sign, each in proportion to what it was.
void cancel_out(const std::vector<int64_t*>& values) {
  __int128_t sum = 0;
  for (const int64_t* value : values) sum += *value;
  const auto stays = [sum](int64_t value) { return sum > 0 ? value > 0 : value < 0; };
  __int128_t staying = 0;
  for (const int64_t* value : values) staying += stays(*value) ? *value : 0;
  __int128_t carried = 0;  // What rounding has held back, times `staying`.
  for (int64_t* value : values) {
    if (!stays(*value)) {
      *value = 0;
      continue;
    }
    carried += *value * std::clamp<__int128_t>(sum, -INT64_MAX, INT64_MAX);
    *value = static_cast<int64_t>(carried / staying);
    carried %= staying;
  }
}

// Among the rows for which `group_of` gives the same.
template <typename GroupOf>
void cancel_out(Profile& profile, const GroupOf& group_of) {
  std::map<decltype(group_of(Sample())), std::vector<size_t>> groups;
  for (size_t row = 0; row < profile.samples.size(); ++row)
    groups[group_of(profile.samples[row])].push_back(row);
  const size_t width = profile.columns.size();
  std::vector<int64_t*> values;
  for (const auto& [group, rows] : groups) {
    for (size_t column = 0; column < width; ++column) {
      values.clear();
      for (const size_t row : rows) values.push_back(&profile.values[row * width + column]);
      cancel_out(values);
    }
  }
}

}  // namespace

Remainder::Remainder(StoredProfile merged, Profile profile) : merged_(std::move(merged)) {
  make_stalls_sums(profile);
  clamp_times(profile, merged_);
  widen_times(profile, merged_.detail);
  clamp_times(profile, merged_);
  sum_.add(profile);
}

void Remainder::subtract(const StoredProfile& file, Profile profile) {
  make_stalls_sums(profile);
  coarsen_sums(profile, file, merged_.detail);
  clamp_times(profile, merged_);
  for (int64_t& value : profile.values) value = -std::max(value, -INT64_MAX);
  sum_.add(profile);
  subtracted_.push_back(file);
}

Profile Remainder::finish() && {
  Profile rest = std::move(sum_).finish();
  const std::vector<LabelFacts> facts = label_facts(rest);
  const auto process = [&facts](const Sample& row) { return facts[row.labels].process; };
  cancel_out(rest, [](const Sample& row) { return std::tuple(row.time, row.until, row.labels); });
  cancel_out(rest,
             [&](const Sample& row) { return std::tuple(row.time, row.until, process(row), row.stack); });
  cancel_out(rest, [&](const Sample& row) { return std::tuple(row.time, row.until, process(row)); });
  cancel_out(rest, process);
  cancel_out(rest, [](const Sample&) { return 0; });

  rest.start = merged_.start;
  std::ranges::sort(subtracted_, {}, &StoredProfile::start);
  for (const StoredProfile& file : subtracted_) {
    if (file.start < rest.start + 1s) rest.start = std::max(rest.start, file.end());
  }
  // After a step of the clock, the others can cover all of its time.
  rest.start = std::max(merged_.start, std::min(rest.start, merged_.end() - 1ms));
  rest.duration = merged_.end() - rest.start;
  return rest;
}

}  // namespace wick
