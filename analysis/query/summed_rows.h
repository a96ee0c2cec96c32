// The rows of one section of a summary that a query selects, stack by stack. For one thread at a time.
// It throws as SummaryBytes does.
#pragma once

#include <map>

#include "analysis/query/filter.h"
#include "analysis/query/folded_paths.h"
#include "summaries/summary_file.h"

namespace wick {

// The sections that a query needs have been read and checked.
struct LoadedSummary {
  SummaryHead head;
  std::array<std::shared_ptr<const std::string>, kSections> sections;
  std::optional<std::string> host;        // As in ProfileSource::Traits.
  std::chrono::nanoseconds query_span{};  // Of all the files that the query reads from this source.
};

struct SummaryChoice {
  std::shared_ptr<const LoadedSummary> summary;
  std::vector<size_t> files;  // In order.
};

// The columns of a summary that the metric adds up.
ColumnSet columns_of(const SummaryHead& head, const std::string& metric);

// Whether any row of the section has a value in the metric, or in a counter, which gives ratios.
bool can_have(const SummaryHead& head, SummarySection section, const std::string& metric);

class SummedRows {
 public:
  struct Amounts : RowAmounts {
    int64_t weight = 0;        // In the metric.
    int64_t parked = 0;        // Its blocked time, if it is parked, even if that was left out.
    bool is_left_out = false;  // It had nothing else.
    float draw = 0;            // Of `draws`, that of the metric.

    [[nodiscard]] Estimate estimate() const { return {weight, static_cast<double>(weight) * draw}; }
  };
  struct Row {
    uint32_t labels = 0;
    uint32_t file = 0;
    const Amounts* amounts = nullptr;
  };

  // The filter must outlive it. Its range and its `hide` do not count.
  SummedRows(const SummaryChoice& choice, SummarySection section, const Filter& filter,
             std::string default_metric, bool may_be_rough = false);

  [[nodiscard]] const SummaryHead& head() const { return summary_->head; }
  [[nodiscard]] bool is_of_long_range() const { return summary_->query_span > std::chrono::minutes(16); }
  [[nodiscard]] bool is_rough() const { return is_rough_; }
  [[nodiscard]] bool lacks_twig() const { return reader_.lacks_twig(); }  // The stack that is being visited.
  [[nodiscard]] bool is_folded() const { return is_folded_; }             // Likewise. Those come in no order.
  [[nodiscard]] bool has_folded() const { return has_folded_; }           // A stack that has the metric.
  [[nodiscard]] const SectionTables& tables() const { return folded_ ? folded_->tables() : reader_.tables(); }
  // Has the columns and the label sets, and nothing else.
  [[nodiscard]] const Profile& labels() const { return labels_; }

  // An empty name stands for the query's default.
  [[nodiscard]] const std::string& metric(const std::string& name) const {
    return name.empty() ? default_metric_ : name;
  }
  [[nodiscard]] bool can_have(const std::string& name) const {
    return wick::can_have(head(), section_, metric(name));
  }

  // Calls visit(shared, path, rows), where `shared` frames are those of the call before. A stack with many
  // rows comes several times.
  template <typename Visit>
  void for_each(const std::string& metric, const Visit& visit) {
    begin(metric);
    for (size_t shared = 0; reader_.next();) {
      shared = std::min(shared, reader_.shared());
      if (!select()) continue;
      FramePath path = reader_.path();
      if (folded_) fold(path, shared);
      visit(shared, path, std::span<const Row>(rows_));
      shared = reader_.path().size();
    }
  }

  struct Listener {
    virtual ~Listener() = default;
    // As for for_each().
    virtual void visit(size_t shared, FramePath path, std::span<const Row> rows) = 0;
    virtual void finish() {}
  };
  void listen(const std::string& metric, std::unique_ptr<Listener> listener) {
    listeners_[this->metric(metric)].push_back(std::move(listener));
  }
  // Scans once for each of their metrics, and then lets them go.
  void tell_listeners();

  // Calls visit(length) for the whole parked stalls that a row of kWaiting adds up.
  template <typename Visit>
  static void for_each_stall(const Amounts& amounts, const Visit& visit) {
    std::chrono::microseconds length{};
    for (SummaryBytes list(amounts.list); !list.empty();) {
      length += std::chrono::microseconds(list.below((std::chrono::years(20) - length).count()));
      visit(length);
    }
  }

 private:
  void begin(const std::string& metric);
  bool select();
  void fold(FramePath& path, size_t& shared);
  void decode_amounts();
  void match_frames();
  bool has_wanted_frames();

  std::shared_ptr<const LoadedSummary> summary_;
  SummarySection section_;
  const Filter& filter_;
  std::string default_metric_;
  bool is_rough_;
  SectionReader reader_;
  std::unique_ptr<FoldedPaths> folded_;
  bool is_folded_ = false;
  bool has_folded_ = false;
  Profile labels_;
  std::vector<uint8_t> has_file_;
  std::vector<uint8_t> has_labels_;
  ColumnSet weighed_ = 0;
  size_t draw_ = 0;
  std::vector<Amounts> amounts_;
  std::vector<Row> rows_;
  std::map<std::string, std::vector<std::unique_ptr<Listener>>> listeners_;
  // By frame, if the filter looks at them: 1 for its focus, and 2 for what it ignores.
  std::vector<uint8_t> frame_matches_;
  std::array<size_t, 2> first_matches_{};  // On the path, for each of those two bits.
};

}  // namespace wick
