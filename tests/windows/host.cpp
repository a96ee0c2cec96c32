#include "tests/windows/host.h"

#include <fmt/core.h>

#include <future>

#include "profile/pprof/pprof.h"
#include "tests/windows/calendar.h"
#include "tests/windows/merged_hour.h"

namespace wick {

using namespace std::chrono_literals;

Host::Host(std::span<const std::string> folders) {
  for (const std::string& folder : folders) {
    recordings_.emplace_back(folder, recordings_.empty(), shared_);
    if (recordings_.size() == 1) service_functions_ = shared_.profile().functions.size();
  }
  names_ = std::make_unique<Names>(shared_.profile(), 0, 0);
  for (const Recording& recording : recordings_) {
    growths_.emplace_back(recording, StackGrowth::Rows::kCpu, *names_);
    growths_.emplace_back(recording, StackGrowth::Rows::kWaits, *names_);
  }
}

void Host::describe() const {
  for (size_t i = 0; i < growths_.size(); ++i) {
    fmt::print(stderr, "recording {}, {} minutes: {} stacks of {}, which grow with the exponent {:.2f}\n",
               i / 2 + 1, recordings_[i / 2].windows().size(), growths_[i].distinct(),
               i % 2 == 0 ? "CPU samples" : "waits", growths_[i].exponent());
  }
}

Names Host::names_after(int64_t deploys) const { return {names_->tables(), service_functions_, deploys}; }

Profile Host::window(int64_t minute, bool is_busy, std::mt19937_64& random,
                     std::vector<Origins>* origins) const {
  Profile window;
  for (size_t i = 0; i < (is_busy ? recordings_.size() : 1); ++i) {
    const size_t first_row = window.samples.size();
    for (int64_t copy = 0; copy < (i == 0 ? copies_ : 1); ++copy)
      recordings_[i].play(minute, i == 0 ? copy : static_cast<int64_t>(i) - 1, names_->tables(), window);
    for (const size_t growth : {2 * i, 2 * i + 1})
      growths_[growth].vary(window, first_row, random, origins != nullptr ? &(*origins)[growth] : nullptr);
  }
  return window;
}

std::vector<MergedHour::File> Host::decoded(const std::vector<MergedFile>& files) {
  const std::scoped_lock lock(mutex_);
  std::vector<MergedHour::File> all;
  for (const MergedFile& file : files) {
    all.push_back({file.profile, share_names(decode_pprof(file.bytes).value(), shared_)});
    const Profile& profile = all.back().profile;
    const bool is_resampled =
        std::ranges::count(profile.metadata.episodes, EpisodeKind::kResampled, &Episode::kind) > 0;
    fmt::print(stderr, "merged {} minutes by {} s: {} bytes, {} rows{}\n",
               std::chrono::round<std::chrono::minutes>(file.profile.duration).count(),
               file.profile.detail.count(), file.bytes.size(), profile.samples.size(),
               is_resampled ? ", resampled" : "");
  }
  return all;
}

MergedHour Host::merge_hour(bool is_busy, bool has_hours) {
  MergedHour hour{.origins = std::vector<Origins>(growths_.size())};
  Names names = *names_;
  std::vector<MergedFile> files;
  for (int64_t minute = 0; minute < 60; ++minute) {
    std::mt19937_64 random(minute);
    Profile profile = window(minute, is_busy, random, &hour.origins);
    const StoredProfile stored{.start = profile.start, .duration = profile.duration};
    files.push_back(file_like(stored, stored.start, names.encode(std::move(profile))));
  }
  files = merged_at(48h, std::move(files));
  hour.by_minute = decoded(files);
  if (has_hours) hour.by_hour = decoded(merged_at(240h, std::move(files)));
  return hour;
}

void Host::merge_hours(bool has_hours) {
  std::future<MergedHour> busy = std::async(std::launch::async, &Host::merge_hour, this, true, has_hours);
  quiet_ = merge_hour(false, has_hours);
  busy_ = busy.get();
  *names_ = Names(shared_.profile(), 0, 0);  // Merging adds some, such as [other].
}

Profile Host::varied(const MergedHour& hour, const MergedHour::File& file, std::mt19937_64& random) const {
  Profile profile = file.profile;
  for (size_t i = 0; i < growths_.size(); ++i) growths_[i].vary_again(profile, hour.origins[i], random);
  return profile;
}

}  // namespace wick
