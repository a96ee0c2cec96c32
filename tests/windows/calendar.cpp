#include "tests/windows/calendar.h"

#include <numbers>

#include "profile/processes.h"
#include "profile/schema.h"
#include "tests/windows/names.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::hours kBetweenDeploys = 91h;
constexpr int64_t kIdsPerDeploy = 50'000;
constexpr int64_t kBriefIds = 3'000'000;

// From 0.5 at three in the morning to 1 at three in the afternoon.
double load_at(WallTime hour) {
  const auto of_day = static_cast<double>(hour.time_since_epoch() / 1h % 24);
  return 0.75 + 0.25 * std::cos((of_day - 15) * std::numbers::pi / 12);
}

// Keeps each CPU sample with the chance `load`. The first column counts them.
void thin_samples(Profile& profile, double load, std::mt19937_64& random) {
  std::vector<bool> is_gone(profile.samples.size());
  for (size_t row = 0; row < profile.samples.size(); ++row) {
    const auto values =
        std::span(profile.values).subspan(row * profile.columns.size(), profile.columns.size());
    const int64_t samples = values[0];
    if (samples == 0) continue;
    const int64_t kept = std::binomial_distribution<int64_t>(samples, load)(random);
    values[0] = kept;
    values[1] = values[1] / samples * kept;
    is_gone[row] = std::ranges::all_of(values, [](int64_t value) { return value == 0; });
  }
  erase_rows(profile, [&](size_t row) { return is_gone[row]; });
}

}  // namespace

int64_t brief_id(int64_t number) { return kFirstBriefId + (number % kBriefIds + kBriefIds) % kBriefIds; }

bool is_id(std::string_view key) { return key.ends_with("pid") || key.ends_with("tid"); }

TimeSpan window_at(WallTime minute) {
  const auto delayed = [](WallTime time) {
    return time + 6ms + std::chrono::nanoseconds(mix(1, time.time_since_epoch() / 1min % 60) % 10'000'000);
  };
  return {delayed(minute), delayed(minute + 1min)};
}

int64_t Calendar::deploys_before(WallTime hour) const { return (hour - first_hour_) / kBetweenDeploys; }

void Calendar::move_labels(std::vector<Label>& labels, const Profile& names, WallTime hour) const {
  const int64_t deploys = deploys_before(hour);
  const int64_t deployed_us =
      window_at(first_hour_ + deploys * kBetweenDeploys).first.time_since_epoch() / 1us;
  const bool lasts = std::ranges::any_of(labels, [&](const Label& label) {
    return names.strings[label.key] == kLabels.pid && label.number < kFirstBriefId;
  });
  for (Label& label : labels) {
    if (label.number <= 0) continue;
    const std::string_view key = names.strings[label.key];
    if (key == kLabels.started_us || key == kLabels.began_us) {
      label.number += (hour - kModelHour) / 1us;
      if (lasts) label.number = key == kLabels.began_us ? std::max(label.number, deployed_us) : deployed_us;
    } else if (is_id(key) && label.number < kFirstBriefId) {
      label.number += deploys * kIdsPerDeploy % kFirstBriefId;
    } else if (is_id(key)) {
      label.number = brief_id(label.number + (hour - first_hour_) / 1h * kBriefIdsPerHour);
    }
  }
}

void Calendar::move(Profile& profile, const Profile& names, WallTime hour, std::mt19937_64& random) const {
  const auto shift = std::chrono::floor<std::chrono::seconds>(hour - kModelHour);
  profile.start += shift;
  for (RateChange& rate : profile.metadata.rates) rate.time += shift;
  for (Episode& episode : profile.metadata.episodes) episode.start += shift;
  for (Sample& sample : profile.samples) {
    if (sample.has_time()) sample.time += shift;
    if (sample.until != kNoTime) sample.until += shift;
  }
  for (std::vector<Label>& labels : profile.label_sets) move_labels(labels, names, hour);
  thin_samples(profile, load_at(hour), random);
}

}  // namespace wick
