// A store of real windows, and the totals that it must keep.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "analysis/query/filter.h"
#include "profile/pprof/pprof.h"
#include "profile/store/compactor.h"
#include "profile/store/profile_folder.h"
#include "tests/profile/sketch.h"
#include "tests/support/environment.h"

namespace wick::test {

using Totals = std::map<std::string, int64_t>;  // By column.

// CPU rows in random seconds, and one long wait.
inline Profile random_window(int64_t start, int64_t seconds, std::mt19937_64& random, int rows = 5) {
  Sketch sketch({"cpu", "samples", "blocked"}, start, seconds);
  for (int row = 0; row < rows; ++row) {
    sketch.add(fmt::format("main;f{}", random() % (rows * 4)),
               {static_cast<int64_t>(1 + random() % 1'000'000), 1, 0},
               fmt::format("comm=app time={}", start + random() % seconds));
  }
  sketch.add("main;idle", {0, 0, static_cast<int64_t>(1 + random() % 1'000'000'000)},
             fmt::format("comm=app time={} until={}", start + random() % seconds, start + seconds));
  return sketch.profile();
}

inline void add_totals(Totals& totals, Profile profile, const TimeRange& range = {}) {
  Filter::compile({.range = range}).value().apply(profile, nullptr);
  for (size_t column = 0; column < profile.columns.size(); ++column) {
    int64_t& total = totals[profile.columns[column].name];
    for (size_t i = 0; i < profile.samples.size(); ++i) total += profile.values_of(i)[column];
  }
}

inline Totals totals_of(const std::vector<Profile>& profiles, const TimeRange& range = {}) {
  Totals totals;
  for (const Profile& profile : profiles) add_totals(totals, profile, range);
  return totals;
}

inline Profile load_profile(const std::string& path) {
  return decode_pprof(read_file(path, pprof_limits::kBytes).value()).value();
}

// Every file, as another tool would read the folder. Throws on one that is not a profile.
inline std::vector<Profile> load_every_file(const std::string& folder) {
  std::vector<Profile> profiles;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().filename() == ".summaries") continue;
    EXPECT_TRUE(entry.path().native().ends_with(kProfileSuffix)) << entry.path();
    profiles.push_back(load_profile(entry.path()));
  }
  return profiles;
}

inline std::vector<Profile> load_listed(const std::string& folder) {
  const FolderListing listing = list_folder(folder).value();
  std::vector<Profile> profiles;
  profiles.reserve(listing.profiles.size());
  for (const StoredProfile& stored : listing.profiles)
    profiles.push_back(load_profile(folder + "/" + stored.name));
  return profiles;
}

struct StoreFixture {
  static constexpr int64_t kNewYear = 1767225600;
  static constexpr int64_t kHour = 3600;
  static constexpr int64_t kDay = 24 * kHour;

  StoredProfile add(const Profile& window) {
    windows_.push_back(window);
    return store_->add(window.start, window.duration, encode_pprof(window)).value();
  }

  void fill(int64_t start, int count, int64_t seconds = 60, int rows = 5) {
    for (int i = 0; i < count; ++i) add(random_window(start + i * seconds, seconds, random_, rows));
  }

  [[nodiscard]] std::vector<StoredProfile> list() const { return store_->list().value(); }

  TempDir store_folder_;
  std::string profiles_ = store_folder_ / "profiles";
  std::optional<Store> store_ = Store::open(store_folder_.path()).value();
  std::mt19937_64 random_{1};
  std::vector<Profile> windows_;
};

}  // namespace wick::test
