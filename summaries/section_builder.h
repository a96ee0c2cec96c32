// Makes a section from rows of one profile, which come in any order.
#pragma once

#include <deque>

#include "summaries/amounts.h"
#include "summaries/section.h"

namespace wick {

class SectionBuilder {
 public:
  // An event has its lines, its build ids and all of its labels.
  enum class Rows : uint8_t { kTotals, kSums, kEvents };

  // The profile must outlive it.
  SectionBuilder(const Profile& profile, Rows rows);

  // Sums with the same functions, labels, flags, times and columns add up. `variances` is by
  // kComparedMetrics. A length is that of a whole parked stall.
  void add(const Sample& sample, RowAmounts amounts, std::span<const double> variances = {},
           std::chrono::microseconds stall_length = {});

  [[nodiscard]] ColumnSet columns() const { return columns_; }
  // `compared` has the columns of each of kComparedMetrics.
  SectionBytes finish(std::span<const ColumnSet> compared) &&;

 private:
  struct Row {
    uint32_t path = 0;
    uint32_t labels = 0;
    RowAmounts amounts;
    std::array<double, kComparedMetrics.size()> variances{};
    std::vector<std::chrono::microseconds> stall_lengths;
  };
  struct Labels {
    uint32_t set = 0;
    uint32_t process = 0;  // A frame.
    std::string numbers;
  };
  using FrameKey = std::tuple<uint32_t, CallKind, uint32_t, uint32_t, uint32_t, int64_t>;

  uint32_t string(std::string_view text);
  uint32_t string_at(StringId id);
  uint32_t frame(const SummaryFrame& frame);
  const std::vector<uint32_t>& frames_at(LocationId id);
  const Labels& labels_of(LabelSetId id);
  uint32_t path_of(uint32_t process, StackId stack);
  std::vector<uint32_t> sort_tables(std::vector<uint32_t>& new_label_sets);

  const Profile& profile_;
  Rows kind_;
  SectionTables tables_;  // Unsorted until the end.
  std::deque<std::string> texts_;
  absl::flat_hash_map<std::string_view, uint32_t> string_ids_;
  absl::flat_hash_map<std::string_view, uint32_t> label_set_ids_;
  absl::flat_hash_map<FrameKey, uint32_t> frame_ids_;
  std::vector<std::optional<uint32_t>> strings_;
  std::vector<std::vector<uint32_t>> locations_;
  std::vector<std::optional<Labels>> labels_;
  absl::flat_hash_map<std::pair<uint32_t, StackId>, uint32_t> stacks_;
  std::deque<std::vector<uint32_t>> paths_;
  absl::flat_hash_map<std::string_view, uint32_t> path_ids_;  // By their bytes.
  std::vector<Row> rows_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint8_t, int64_t, int64_t, ColumnSet, bool>, size_t>
      sums_;
  ColumnSet columns_ = 0;
};

}  // namespace wick
