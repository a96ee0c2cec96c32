// Copies rows of a profile into a smaller one, alone or folded into sums. Values are never lost.
//
// Rows that repeat a stack and its labels are joined first, within a second, or if need be within 5, 20
// or 60. If they are still too many, they are cut into parts by that stretch and by thread, as far as there
// is room. In each part the heavy ones stay. Light ones are put in order of the call tree and cut into
// groups, and one of each group, drawn in proportion to its weight, takes the whole group's values. So every
// row is right on average, and a subtree is off by at most the two groups at its edges.
//
// A sum runs over the whole seconds of what it took. It has no labels of an event, and no thread or process
// unless all that it took had the same.
#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "profile/processes.h"
#include "profile/transform/copier.h"
#include "profile/transform/label_facts.h"

namespace wick {

class Folder {
 public:
  using Rows = std::span<uint32_t>;

  // How many rows it takes to keep apart...
  struct Needs {
    size_t minutes = 0;
    size_t threads = 0;  // In each minute.
    size_t stacks = 0;   // With their labels, in each second.
  };

  Folder(const Profile& profile, std::span<const LabelFacts> facts, uint64_t seed);

  // Puts repeats side by side, as needs() and fold() expect.
  void sort(Rows rows) const;
  [[nodiscard]] Needs needs(Rows rows) const;

  void keep(Rows rows);
  // These stand for so many rows of the profile.
  void replace(size_t rows, std::span<const GaugeRow> gauges);
  // Into at most `room` rows, and at least one. All have a value in `column`, and a time or none.
  void fold(Rows rows, size_t column, size_t room);

  Profile finish() &&;

 private:
  // Repeats in one stretch of time.
  struct Run {
    Rows rows;
    uint64_t stretch = 0;
    double amount = 0;  // In the column of its kind.
    double weight = 0;  // Its largest share of any column, so that a row with many page faults is heavy too.
  };
  using Runs = std::span<Run>;
  struct Cut {
    bool by_stretch = false;
    uint32_t LabelFacts::* by_labels = nullptr;
  };

  [[nodiscard]] const Sample& sample(const Run& run) const { return profile_.samples[run.rows[0]]; }
  [[nodiscard]] std::pair<uint64_t, uint32_t> part_of(const Run& run, Cut cut) const;
  [[nodiscard]] size_t count_parts(Runs runs, Cut cut) const;
  [[nodiscard]] std::vector<Run> runs_of(Rows rows, int64_t seconds) const;
  void weigh(Runs runs, size_t column) const;
  void add_parts(Runs runs, Cut cut, size_t room);
  void add_part(Runs runs, size_t room);
  void sort_by_tree(Runs runs);
  LabelSetId labels_of_sum(const Run& drawn, Runs group);
  void add_group(Runs group);

  const Profile& profile_;
  std::span<const LabelFacts> facts_;
  std::mt19937_64 random_;
  ProfileBuilder builder_;
  Copier copier_{profile_, builder_};
  std::vector<uint32_t> stack_ranks_;
  std::vector<int64_t> values_;
  std::vector<Label> labels_;
  bool has_changed_ = false;
  size_t rows_taken_ = 0;
  size_t folded_stalls_ = 0;
};

}  // namespace wick
