#include "analysis/query/range_cut.h"

#include <algorithm>
#include <set>

#include "profile/intern.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// As TimeSpan::share. That rounds down, which gives a count of 1 to the end of its second. Here the point
// at which a count goes up differs from row to row, by the golden ratio, so that the sum of many is fair.
int64_t share_of_count(int64_t count, TimeSpan span, TimeSpan part, size_t row) {
  constexpr int64_t kPhases = 1024;
  constexpr int64_t kGoldenStep = 633;
  if (count < 0 || count > INT32_MAX) return span.share(count, part);
  const auto phase = static_cast<int64_t>(row * kGoldenStep % kPhases);
  const auto up_to = [&](WallTime time) {
    return (span.share(count * kPhases, {span.first, time}) + phase) / kPhases;
  };
  return up_to(part.last) - up_to(part.first);
}

}  // namespace

RangeCut::RangeCut(const TimeRange& range, const Profile& profile)
    : range_(range),
      profile_(profile),
      covered_{profile.start, profile.start + profile.duration},
      stalls_(profile) {
  for (const Column& column : profile.columns) is_level_.push_back(is_level(column.name));
}

std::span<RangeCut::Part> RangeCut::parts_of(size_t row) {
  const Sample& sample = profile_.samples[row];
  const auto start = [&](size_t index) -> Part& {
    parts_[index].sample = sample;
    parts_[index].values.assign(profile_.values_of(row).begin(), profile_.values_of(row).end());
    return parts_[index];
  };
  const bool is_whole =
      !sample.has_time() || !range_.is_bounded() || range_.part_of(sample.stretch()) == sample.stretch();
  if (is_whole) return {&start(0), 1};
  if (sample.has_fine_time()) return {parts_.data(), cut_fine(row, start(0)) ? 1U : 0U};

  const TimeSpan part = range_.part_of(sample.stretch());
  if (part.length() == 0ns) return {};
  const WallTime head_end = std::chrono::ceil<std::chrono::seconds>(part.first);
  const WallTime tail = std::max<WallTime>(head_end, second_of(part.last));
  size_t count = 0;
  for (const TimeSpan seconds : {TimeSpan{second_of(part.first), head_end},
                                 {head_end, tail},
                                 {tail, std::chrono::ceil<std::chrono::seconds>(part.last)}}) {
    if (seconds.length() > 0ns && cut_coarse(row, seconds, start(count))) ++count;
  }
  return {parts_.data(), count};
}

bool RangeCut::cut_fine(size_t row, Part& part) const {
  const bool is_stall = stalls_.has(part.sample);
  // A sample's slot can reach beyond its window, and the sample cannot.
  const TimeSpan span = is_stall ? part.sample.stretch() : fit_into(covered_, part.sample.stretch());
  if (range_.part_of(span).length() == 0ns) return false;
  take_share(row, span, part);
  if (!is_stall) part.sample.set_stretch(range_.part_of(span));
  return true;
}

// `seconds` lie wholly in the range, or are one second.
bool RangeCut::cut_coarse(size_t row, TimeSpan seconds, Part& part) const {
  for (int64_t& value : part.values) value = part.sample.stretch().share(value, seconds);
  if (part.sample.is_spread()) part.sample.until = second_of(seconds.last);
  part.sample.time = second_of(seconds.first);
  if (range_.part_of(seconds) == seconds) return true;
  const TimeSpan span = fit_into(covered_, seconds);
  take_share(row, span, part);
  return range_.part_of(span).length() > 0ns || has_snapshot(profile_, row);
}

void RangeCut::take_share(size_t row, TimeSpan span, Part& part) const {
  const TimeSpan wanted{range_.first(), range_.last()};
  for (size_t column = 0; column < part.values.size(); ++column) {
    int64_t& value = part.values[column];
    if (value == 0 || is_level_[column]) continue;
    const bool is_count = profile_.columns[column].unit == kCountUnit && !part.sample.has_fine_time();
    value = is_count ? share_of_count(value, span, wanted, row) : span.share(value, wanted);
  }
}

std::vector<Episode> RangeCut::averaged() const {
  const std::optional<size_t> cpu = find_column(profile_, kColumns.cpu);
  if (!cpu || !range_.is_bounded()) return {};
  std::set<std::pair<WallTime, WallTime>> parts;
  for (size_t i = 0; i < profile_.samples.size(); ++i) {
    const Sample& sample = profile_.samples[i];
    if (profile_.values_of(i)[*cpu] == 0 || !sample.is_spread() || sample.has_fine_time()) continue;
    const TimeSpan whole = sample.stretch();
    const TimeSpan part = range_.part_of(whole);
    if (whole.length() > 1s && part.length() > 0ns && part != whole) parts.emplace(part.first, part.last);
  }
  std::vector<Episode> averaged;
  averaged.reserve(parts.size());
  for (const auto& [first, last] : parts) averaged.push_back({EpisodeKind::kAveraged, first, last - first});
  return averaged;
}

void cut_stalls(const TimeRange& range, Profile& profile) {
  if (!range.is_bounded()) return;
  const StallRows stalls(profile);
  if (std::ranges::none_of(profile.samples, [&](const Sample& row) { return stalls.has(row); })) return;
  const StringId began_us = intern(profile, kLabels.began_us);
  const Label ongoing{.key = intern(profile, kLabels.ongoing), .text = intern(profile, "yes")};
  for (Sample& row : profile.samples) {
    if (!stalls.has(row)) continue;
    const TimeSpan whole = row.stretch();
    const TimeSpan part = range.part_of(whole);
    if (part == whole) continue;
    std::vector<Label> labels = profile.label_sets[row.labels];
    if (part.first != whole.first && find_label(profile, row.labels, kLabels.began_us) == nullptr)
      labels.push_back({.key = began_us, .number = whole.first.time_since_epoch() / 1us});
    if (part.last != whole.last && find_label(profile, row.labels, kLabels.ongoing) == nullptr)
      labels.push_back(ongoing);
    row.labels = static_cast<LabelSetId>(profile.label_sets.size());
    profile.label_sets.push_back(std::move(labels));
    row.set_stretch(part);
  }
}

}  // namespace wick
