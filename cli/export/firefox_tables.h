// The tables that all threads of a profile for the Firefox Profiler share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "analysis/reports/frame_tree.h"

namespace wick {

// Indexes into firefox_categories().
enum class FirefoxCategory : uint8_t { kOther, kNative, kScript, kKernel, kRunqueue, kBlocked, kParked };

// It is stored as an array for each column, beside a `length`.
class FirefoxTable {
 public:
  explicit FirefoxTable(std::vector<std::string> names);

  // A value for each column.
  void add(std::initializer_list<nlohmann::json> row);
  nlohmann::json finish() &&;

 private:
  std::vector<std::string> names_;
  std::vector<nlohmann::json> columns_;
};

nlohmann::json firefox_categories();

// The profile's `libs` and `shared`. No name may be added to `frames` afterwards.
nlohmann::json firefox_tables(FrameTree& frames);

}  // namespace wick
