// A folder of windows with every kind of row, and the answers that queries give for it.
#pragma once

#include <nlohmann/json.hpp>
#include <random>

#include "summaries/keeper.h"
#include "tests/support/environment.h"

namespace wick::test {

using Parameters = std::multimap<std::string, std::string>;

class MadeUpHistory {
 public:
  static constexpr int64_t kStart = 1767225600 - 5 * 3600;  // Five hours before midnight.

  // About so many hours of windows from kStart, with gaps, odd lengths and a heap trace. Some hours are
  // merged, and resampled.
  MadeUpHistory(uint64_t seed, int hours, const std::string& host = "one");

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::vector<StoredProfile> files() const;
  [[nodiscard]] std::vector<std::string> summaries() const;  // Their paths.

  // Little memory leaves each day in several summaries.
  SummaryCounts summarize(size_t memory = size_t{32} << 20) const;  // NOLINT(*-use-nodiscard)
  void delete_summaries() const;

 private:
  TempDir temporary_;
  std::string folder_ = temporary_ / "profiles";
};

// As the viewer asks, but with the tree as a map from each path to its amounts. A failure is its message.
nlohmann::json answer(const std::vector<std::string>& folders, const std::string& route,
                      const Parameters& parameters);

// For a failure's message.
std::string first_differences(const nlohmann::json& left, const nlohmann::json& right);

}  // namespace wick::test
