#include "profile/profile.h"

#include <algorithm>

#include "profile/intern.h"

namespace wick {

TimeSpan Sample::stretch() const {
  using std::chrono::seconds;
  // Another tool's numbers can be too large for a WallTime.
  constexpr UnixSecond kLatest = second_of(WallTime::max()) - seconds(2);
  const UnixSecond first = std::min(time, kLatest);
  if (!has_fine_time()) return {first, std::clamp(until, first + seconds(1), kLatest + seconds(1))};
  const WallTime start = first + std::min<std::chrono::microseconds>(offset, seconds(1));
  return {start, start + std::min(length, floor<std::chrono::microseconds>(WallTime::max() - start))};
}

void Sample::set_stretch(TimeSpan stretch) {
  using std::chrono::microseconds;
  const auto first = floor<microseconds>(stretch.first);
  time = second_of(first);
  offset = first - time;
  length = std::max(floor<microseconds>(stretch.last) - first, microseconds(1));
  const SecondSpan seconds = SecondSpan::touched_by(first, length);
  until = seconds.length().count() > 1 ? seconds.last : kNoTime;
}

std::string default_column_of(const Profile& profile) {
  if (std::ranges::count(profile.columns, profile.default_column, &Column::name) != 0)
    return profile.default_column;
  return profile.columns.empty() ? "" : profile.columns.back().name;
}

void add_label(Profile& profile, const std::string& key, const std::string& text) {
  if (text.empty()) return;
  const Label label{.key = intern(profile, key), .text = intern(profile, text)};
  for (std::vector<Label>& labels : profile.label_sets) {
    if (std::ranges::none_of(labels, [&](const Label& own) { return profile.strings[own.key] == key; }))
      labels.push_back(label);
  }
}

size_t add_column(Profile& profile, const Column& column) {
  const size_t width = profile.columns.size();
  const size_t index = std::ranges::find(profile.columns, column) - profile.columns.begin();
  if (index < width) return index;

  std::vector<int64_t> wider(profile.samples.size() * (width + 1));
  for (size_t sample = 0; sample < profile.samples.size(); ++sample) {
    std::ranges::copy(profile.values_of(sample), &wider[sample * (width + 1)]);
  }
  profile.values = std::move(wider);
  profile.columns.push_back(column);
  return index;
}

}  // namespace wick
