// The samples that a saved viewer carries, with every name already made, so that the page only filters and
// adds up. web/ui/offline/snapshot.ts has the layout.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "analysis/query/query.h"
#include "analysis/query/snapshots.h"
#include "analysis/reports/name_table.h"
#include "base/result.h"
#include "profile/profile.h"

namespace wick {

class Snapshot {
 public:
  // With more, the page takes gigabytes, and nears the longest string that a browser can parse.
  static constexpr size_t kMostNumbers = 30'000'000;

  // The profiles have been filtered by this range.
  explicit Snapshot(const TimeRange& range) : range_(range) {}

  // `file` is the number of the argument that the profile came from.
  Result<> add(const Profile& profile, const Readings& readings, size_t file);

  [[nodiscard]] size_t rows() const { return rows_; }

  [[nodiscard]] nlohmann::json finish() &&;

 private:
  // Rows of numbers, each kept once.
  class Table {
   public:
    uint32_t id(const std::vector<int64_t>& row);
    nlohmann::json rows = nlohmann::json::array();

   private:
    absl::flat_hash_map<std::vector<int64_t>, uint32_t> ids_;
  };
  // Stacks share their callers. A stack is the node of its leaf, and node 0 is the empty stack.
  class StackTree {
   public:
    uint32_t child(uint32_t parent, uint32_t location);
    std::vector<uint32_t> up{0};
    std::vector<uint32_t> locations{0};

   private:
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> ids_;
  };
  class ProfileRows;

  void add_folded(const Profile& profile, ProfileRows& ids, FrameLevel level);
  nlohmann::json readings_json(const Profile& profile, const Readings& readings,
                               std::span<const size_t> entries);

  TimeRange range_;
  NameTable names_;
  NameTable readers_;  // Hosts and processes, of which the page needs only to know which are the same.
  std::set<std::string> metrics_;
  Table locations_;
  StackTree stacks_;
  // By level and stack: what that folds it to, or 0 if it stays.
  std::array<std::vector<uint32_t>, kFrameLevelNames.size()> folded_;
  Table label_sets_;
  nlohmann::json profiles_ = nlohmann::json::array();
  size_t rows_ = 0;
  size_t numbers_ = 0;
};

}  // namespace wick
