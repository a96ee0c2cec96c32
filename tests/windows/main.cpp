// Usage: make_windows FOLDER DAYS SERVICE [JOBS]...
//
// Fills FOLDER as a daemon at the default disk budget would have in the DAYS up to now: with a day of
// windows, files merged by the minute for a week, and by the hour before that. SERVICE and JOBS are folders
// of real windows. The made host always runs the service, and the jobs for part of each day. Prints its
// counts as JSON.
#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <mutex>
#include <thread>

#include "tests/windows/calendar.h"
#include "tests/windows/host.h"
#include "tests/windows/merged_hour.h"
#include "tests/windows/tally.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBytesPerDay = size_t{512} << 20;
constexpr int64_t kFirstBusyHour = 7;
constexpr int64_t kMaxBusyHours = 16;

class StoreMaker {
 public:
  StoreMaker(std::filesystem::path folder, std::chrono::days days, std::span<const std::string> recordings)
      : folder_(std::move(folder)),
        end_(std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now() - 1s)),
        first_hour_(std::chrono::floor<std::chrono::hours>(end_ - days)),
        calendar_(first_hour_),
        host_(recordings) {}

  void make() {
    host_.describe();
    while (!choose_busy_hours()) host_.add_copy();
    fmt::print(stderr, "copies of the service: {}, hours of jobs a day: {}\n", host_.copies(), busy_hours_);
    if (age_of(first_hour_) >= 24h) host_.merge_hours(age_of(first_hour_) >= 7 * 24h);
    std::filesystem::create_directories(folder_);
    std::vector<std::future<void>> threads(std::max(std::thread::hardware_concurrency(), 1U));
    for (std::future<void>& thread : threads)
      thread = std::async(std::launch::async, [this] { write_hours(); });
    for (std::future<void>& thread : threads) thread.get();
    fmt::print("{{\"day\": {},\n \"all\": {}}}\n", day_.json(), all_.json());
  }

 private:
  [[nodiscard]] std::chrono::nanoseconds age_of(WallTime hour) const { return end_ - hour - 1h; }

  // As many as fill the budget, going by one window of each hour. False if that takes too many.
  bool choose_busy_hours() {
    Names names = host_.names_after(0);
    const auto bytes_of = [&](int64_t number, bool is_busy) {
      std::mt19937_64 random(number);
      Profile window = host_.window(number * 37 % 60, is_busy, random);
      Calendar(kModelHour).move(window, names.tables(), kModelHour + (kFirstBusyHour + number) * 1h, random);
      return 60 * names.encode(std::move(window)).size();
    };
    size_t bytes = 0;
    for (int64_t number = 0; number < 24; ++number) bytes += bytes_of(number, false);
    for (busy_hours_ = 0; busy_hours_ <= kMaxBusyHours; ++busy_hours_) {
      const size_t more = bytes_of(busy_hours_, true) - bytes_of(busy_hours_, false);
      if (bytes + more / 2 >= kBytesPerDay) return true;
      bytes += more;
    }
    return false;
  }

  void write_hours() {
    for (WallTime hour; (hour = first_hour_ + next_hour_++ * 1h) < end_;) write_hour(hour);
  }

  void write_hour(WallTime hour) {
    Names names = host_.names_after(calendar_.deploys_before(hour));
    std::mt19937_64 random((hour - first_hour_) / 1h + 1000);
    const bool is_busy = (hour.time_since_epoch() / 1h - kFirstBusyHour) % 24 < busy_hours_;
    Tally tally;
    Tally of_day;
    const auto write = [&](Profile profile, const StoredProfile& model) {
      calendar_.move(profile, names.tables(), hour, random);
      const WallTime start = profile.start;
      Tally& counts = start >= end_ - 24h ? of_day : tally;
      counts.add_rows(profile, names);
      const MergedFile file = file_like(model, start, names.encode(std::move(profile)));
      std::ofstream out(folder_ / file.profile.name);
      out.exceptions(std::ios::failbit | std::ios::badbit);
      out << file.bytes << std::flush;
      ++counts.files;
      counts.bytes += file.bytes.size();
    };
    if (age_of(hour) >= 24h) {
      const MergedHour& merged = host_.merged(is_busy);
      for (const MergedHour::File& file : age_of(hour) >= 7 * 24h ? merged.by_hour : merged.by_minute)
        write(host_.varied(merged, file, random), file.stored);
    } else {
      for (int64_t minute = 0; minute < 60 && hour + minute * 1min < end_; ++minute)
        write(host_.window(minute, is_busy, random), {.duration = window_at(hour + minute * 1min).length()});
    }
    of_day.drop_repeats();
    tally.drop_repeats();
    const std::scoped_lock lock(mutex_);
    day_.add(of_day);
    all_.add(of_day);
    all_.add(tally);
  }

  std::filesystem::path folder_;
  WallTime end_;
  WallTime first_hour_;
  Calendar calendar_;
  Host host_;
  int64_t busy_hours_ = 0;

  std::atomic<int64_t> next_hour_ = 0;
  std::mutex mutex_;
  Tally day_;
  Tally all_;
};

}  // namespace
}  // namespace wick

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3) throw std::runtime_error("usage: make_windows FOLDER DAYS SERVICE [JOBS]...");
  wick::StoreMaker(words[0], std::chrono::days(std::stoi(words[1])), std::span(words).subspan(2)).make();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "make_windows: %s\n", error.what());
  return 1;
}
