// The heaviest functions, lines, processes or label values over any number of profiles.
//
// Profiles are added one at a time and only the rows are kept, so memory does not grow with the time range.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "analysis/query/needs.h"
#include "analysis/reports/frames.h"
#include "analysis/reports/name_table.h"
#include "analysis/reports/ratios.h"
#include "analysis/reports/stalls_joiner.h"
#include "analysis/reports/stalls_lengths.h"
#include "analysis/reports/summary.h"
#include "base/result.h"
#include "profile/metric.h"
#include "profile/names.h"

namespace wick {

struct SummedNames;

struct TopRow {
  std::string name;
  int64_t self = 0;     // Samples whose leaf is this row.
  int64_t total = 0;    // Samples with this row anywhere in their stack, each once however often it appears.
  int64_t kernel = 0;   // The part of `total` whose leaf is in the kernel.
  RatioSums ratios;     // Of the samples in `self`.
  StallFigures stalls;  // Of the stalls in `total`, each once and with its whole length.

  // Negative values can make the difference overflow.
  [[nodiscard]] int64_t user() const {
    return static_cast<int64_t>(static_cast<uint64_t>(total) - static_cast<uint64_t>(kernel));
  }
};

struct TopTable {
  std::string metric;
  std::string unit;
  Summary summary;
  RatioSums ratios;
  int64_t stalls = 0;  // How many the metric has.
  std::vector<TopRow> rows;
  size_t all_rows = 0;  // Before the limit.
  // The label keys that the profiles have, if rows are by a label that none of the metric has.
  std::set<std::string> other_labels;
};

// Gives uncut tables the same rows: those of the first in its order, then those that only the second has, and
// so on. Keeps the first `limit`, or all of them if it is 0.
void match_rows(std::vector<TopTable>& tables, size_t limit);

enum class TopOrder : uint8_t { kSelf, kTotal };

class Top {
 public:
  // `by` is function, line, instruction, module, process, thread or the key of a label. After "label:", none
  // of the first four is meant.
  Top(std::string metric, const std::string& by)
      : metric_(std::move(metric)), detail_(parse_detail(by)), by_(label_key(by)) {}

  [[nodiscard]] std::optional<Needs> needs();
  Result<> add(const Profile& profile);

  // The first `limit` rows, or all of them if it is 0.
  [[nodiscard]] Result<TopTable> table(TopOrder order, size_t limit) const;

 private:
  struct Tally {
    int64_t self = 0;
    int64_t total = 0;
    int64_t kernel = 0;
    RatioSums ratios;
    uint64_t last_stack = 0;  // The last stack that counted towards `total`.
  };

  using StallRows = std::shared_ptr<const std::vector<uint32_t>>;  // No id twice.

  struct StallTallies {
    int64_t count = 0;
    absl::flat_hash_map<uint32_t, StallLengths> rows;
  };

  void add_summed(const SummedNames& names);
  void add_stalls(const Profile& profile, std::span<const int64_t> weights);
  void credit_stall(const StallJoiner<StallRows>::Joined& stall, StallTallies& tallies) const;
  void add_by_frame(const Profile& profile, std::span<const int64_t> weights, Detail detail);
  void add_by_label(const Profile& profile, std::span<const int64_t> weights);
  int64_t credit_states(const Profile& profile, size_t sample, int64_t weight, const RatioSums& ratios);
  void credit(std::span<const uint32_t> rows, int64_t weight, bool in_kernel, const RatioSums& ratios);

  Metric metric_;
  std::optional<Detail> detail_;
  std::string by_;
  Summary summary_;
  NameTable names_;
  std::vector<Tally> tallies_;  // By id in `names_`.
  uint64_t stacks_ = 0;
  std::set<std::string> label_keys_;
  StallJoiner<StallRows> joiner_;
  StallTallies stalls_;
};

}  // namespace wick
