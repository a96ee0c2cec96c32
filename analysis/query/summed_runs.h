// One profile for each run of a summary's files, to which rows of its sections are added.
#pragma once

#include <deque>

#include "analysis/query/summed_rows.h"
#include "profile/profile_builder.h"

namespace wick {

class SummedRuns {
 public:
  class Run {
   public:
    Run(Profile header, ColumnSet columns) : builder(std::move(header)), columns_(columns) {}

    // These take ids of the section that SummedRuns::begin() was given last.
    LabelSetId labels(const SummedRows& section, uint32_t id);
    LabelSetId with_label(LabelSetId labels, std::string_view key, std::string_view text, int64_t number = 0);
    StackId stack(const SectionTables& tables, FramePath root_first);

    // With all of its labels and its own times.
    void add_event(const SummedRows& section, FramePath path, const SummedRows::Row& row);
    void add(const Sample& sample, const RowAmounts& amounts);
    void add_to(std::span<int64_t> values, const RowAmounts& amounts) const;

    [[nodiscard]] TimeSpan span() {
      return {builder.profile().start, builder.profile().start + builder.profile().duration};
    }

    ProfileBuilder builder;
    int64_t parked = 0;

   private:
    friend SummedRuns;

    ColumnSet columns_;
    absl::flat_hash_map<uint32_t, LabelSetId> label_sets_;
    absl::flat_hash_map<uint32_t, LocationId> locations_;
    std::vector<uint32_t> last_path_;
    std::optional<StackId> last_stack_;
  };

  // A run is at most so long, unless it is one file. With `cuts_history` it is as a time range leaves it.
  SummedRuns(const SummaryChoice& choice, std::chrono::nanoseconds longest, bool cuts_history);

  // Before the rows of another section.
  void begin();

  Run& of(uint32_t file) { return runs_[places_[file]]; }
  [[nodiscard]] uint32_t place_of(uint32_t file) const { return places_[file]; }
  std::deque<Run>& all() { return runs_; }

 private:
  std::deque<Run> runs_;
  std::vector<uint32_t> places_;  // By file.
};

// What the times of a file's rows count from.
inline WallTime minute_of(const SummedRows& section, uint32_t file) {
  return std::chrono::floor<std::chrono::minutes>(section.head().files[file].file.start);
}

}  // namespace wick
