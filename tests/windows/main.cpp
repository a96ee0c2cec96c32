// Usage: make_windows RECORDING FOLDER START COUNT BYTES
//
// Writes COUNT one-minute windows of about BYTES each, from the Unix second START on, and prints their number
// of rows. A window is made of seconds drawn at random from the recording, with all of their rows. Each
// further sixty of them get other pids, as if the host had more CPUs and ran the load once more.
#include <fmt/core.h>

#include <fstream>
#include <map>
#include <random>

#include "base/fd.h"
#include "profile/pprof/pprof.h"
#include "profile/store/stored_profile.h"
#include "profile/transform/copier.h"

namespace wick {
namespace {

constexpr int64_t kWindowSeconds = 60;

class WindowMaker {
 public:
  explicit WindowMaker(Profile recording) : recording_(std::move(recording)) {
    std::map<UnixSecond, std::vector<size_t>> by_time;
    for (size_t row = 0; row < recording_.samples.size(); ++row)
      by_time[recording_.samples[row].time].push_back(row);
    for (auto& [time, rows] : by_time) seconds_.push_back(std::move(rows));
  }

  Profile make(int64_t start, double seconds) {
    Profile header{.columns = recording_.columns,
                   .default_column = recording_.default_column,
                   .start = WallTime(std::chrono::seconds(start)),
                   .duration = std::chrono::seconds(kWindowSeconds),
                   .period_type = recording_.period_type,
                   .period = recording_.period,
                   .metadata = recording_.metadata};
    header.metadata.episodes.clear();
    for (RateChange& rate : header.metadata.rates) rate.time = header.start;

    ProfileBuilder window(std::move(header));
    Copier copier(recording_, window);
    const auto draws = static_cast<int64_t>(seconds * std::uniform_real_distribution(0.8, 1.2)(random_)) + 1;
    for (int64_t draw = 0; draw < draws; ++draw) {
      const UnixSecond time = unix_second(start + draw % kWindowSeconds);
      for (const size_t row : seconds_[random_() % seconds_.size()]) {
        Sample sample = copier.sample(recording_.samples[row]);
        if (sample.until != kNoTime)
          sample.until = std::min(time + sample.span().length(), unix_second(start + kWindowSeconds));
        sample.time = time;
        sample.labels = with_other_pid(window, sample.labels, draw / kWindowSeconds * 100'000);
        window.add(sample, recording_.values_of(row));
      }
    }
    return std::move(window.profile());
  }

  // The seconds that make a window of this size. Tables make the size grow more slowly than the seconds.
  double seconds_for(double bytes) {
    constexpr int kWindows = 8;
    double seconds = 10;
    for (int round = 0; round < 8; ++round) {
      size_t total = 0;
      for (int i = 0; i < kWindows; ++i) total += encode_pprof(make(1, seconds)).size();
      seconds *= bytes * kWindows / static_cast<double>(total);
    }
    return seconds;
  }

 private:
  static LabelSetId with_other_pid(ProfileBuilder& window, LabelSetId id, int64_t step) {
    if (step == 0) return id;
    std::vector<Label> labels = window.profile().label_sets[id];
    for (Label& label : labels) {
      if (label.text == 0) label.number += step;
    }
    return window.label_set(labels);
  }

  Profile recording_;
  std::vector<std::vector<size_t>> seconds_;  // The rows of each.
  std::mt19937_64 random_{1};
};

void make_windows(const std::vector<std::string>& arguments) {
  WindowMaker maker(read_file(arguments.at(0), pprof_limits::kBytes).and_then(decode_pprof).value());
  const double seconds = maker.seconds_for(std::stod(arguments.at(4)));
  size_t rows = 0;
  for (int64_t i = 0; i < std::stoll(arguments.at(3)); ++i) {
    const Profile window = maker.make(std::stoll(arguments.at(2)) + i * kWindowSeconds, seconds);
    std::ofstream file(arguments.at(1) + "/" + profile_name(window.start, window.duration));
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << encode_pprof(window) << std::flush;
    rows += window.samples.size();
  }
  fmt::print("{}\n", rows);
}

}  // namespace
}  // namespace wick

int main(int argc, char** argv) try {
  wick::make_windows({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "make_windows: %s\n", error.what());
  return 1;
}
