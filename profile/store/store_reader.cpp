#include "profile/store/store_reader.h"

#include <algorithm>
#include <map>
#include <span>

namespace wick {

Result<> read_each_once(const StoreReading& reading) {
  std::vector<StoredProfile> profiles = WICK_TRY(reading.list());
  std::map<std::string, std::optional<std::string>> fetched;
  std::optional<WallTime> done;
  while (true) {
    const auto first =
        done ? std::ranges::upper_bound(profiles, *done, {}, &StoredProfile::hour) : profiles.begin();
    if (first == profiles.end()) return {};
    const std::span hour(first, std::ranges::upper_bound(profiles, first->hour(), {}, &StoredProfile::hour));

    bool is_whole = true;
    for (const StoredProfile& profile : hour) {
      if (fetched.contains(profile.name)) continue;
      std::optional<std::string> bytes = WICK_TRY(reading.fetch(profile));
      is_whole &= bytes.has_value();
      fetched.emplace(profile.name, std::move(bytes));
    }
    if (!is_whole) {
      profiles = WICK_TRY(reading.list());
      continue;
    }
    for (const StoredProfile& profile : hour) {
      if (auto& bytes = fetched[profile.name]) WICK_CHECK(reading.visit(profile, std::move(*bytes)));
    }
    fetched.clear();
    done = first->hour();
  }
}

}  // namespace wick
