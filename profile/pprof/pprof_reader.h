// From pprof's fields to a Profile. Like protozero, it throws on bad input.
//
// Fields may come in any order, so there is a pass for each table, referenced tables first. Writers keep a
// table's rows together, and each pass covers only the stretch that has them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/pprof/pprof_weight.h"
#include "profile/profile_builder.h"

namespace wick {

class PprofReader {
 public:
  // Whether equal rows become one. Finding them is half of the work.
  enum class Rows : uint8_t { kDistinct, kAsWritten };

  // `fields` has all the tables. It must outlive the reader.
  PprofReader(std::string_view fields, Rows rows);

  [[nodiscard]] const PprofWeight& weight() const { return weight_; }

  // Reads `fields`, and makes room for so many samples in all.
  Result<> read(size_t samples);
  // Adds a sample that is not in `fields`. Its bytes must outlive the reader too, unless rows are distinct.
  void read_sample(std::string_view bytes);

  Profile finish() && { return std::move(profile_); }

 private:
  // From the ids that a file chose for one table to the profile's. As a rule they run from 1 up.
  class Ids {
   public:
    explicit Ids(std::string_view table) : table_(table) {}
    void define(uint64_t id, uint32_t row);
    uint32_t operator[](uint64_t id) const {
      return id - 1 < in_order_.size() ? in_order_[id - 1] : other(id);
    }

   private:
    [[nodiscard]] uint32_t other(uint64_t id) const;

    std::string_view table_;
    std::vector<uint32_t> in_order_;
    absl::flat_hash_map<uint64_t, uint32_t> others_;
  };

  // From the first field with some number to the last.
  struct Stretch {
    std::string_view bytes;
    size_t rows = 0;
  };

  [[nodiscard]] const Stretch& stretch(ProfileField field) const {
    return stretches_[static_cast<size_t>(field)];
  }
  [[nodiscard]] uint64_t last_number(ProfileField field) const;
  [[nodiscard]] StringId string(uint64_t index) const;
  [[nodiscard]] const std::string& text(uint64_t index) const { return profile_.strings[string(index)]; }

  void reserve(size_t samples);
  void read_string(std::string_view text);
  [[nodiscard]] std::vector<std::string_view> read_comments() const;
  [[nodiscard]] Column read_value_type(std::string_view bytes) const;
  void read_header();
  void read_mapping(std::string_view bytes);
  void read_function(std::string_view bytes);
  void read_location(std::string_view bytes);

  StackId read_stack(std::string_view fields);
  StackId stack_of(std::string_view fields);
  std::optional<Label> read_label(std::string_view bytes, Sample& sample) const;
  void read_labels(std::string_view fields, Sample& sample);

  bool is_distinct_;
  std::array<Stretch, static_cast<size_t>(ProfileField::kDefaultSampleType) + 1> stretches_;
  PprofWeight weight_;
  ProfileBuilder builder_{std::vector<Column>()};
  Profile& profile_ = builder_.profile();
  std::vector<StringId> strings_;
  Ids mappings_{"mapping"};
  Ids functions_{"function"};
  Ids locations_{"location"};
  size_t most_lines_ = 0;  // Of any location.

  // Samples repeat the bytes of earlier ones' stacks, and most often the stack and labels of the one before.
  absl::flat_hash_map<std::string_view, StackId> stacks_;
  std::string stack_fields_;  // Those that make `last_stack_`.
  std::optional<StackId> last_stack_;
  std::string label_fields_;  // Those that make `labels_`.
  std::vector<Label> labels_;
  std::optional<LabelSetId> label_set_;  // Of `labels_`.

  // The row being read.
  std::vector<Line> lines_;
  std::vector<LocationId> stack_;
  std::vector<int64_t> values_;
};

}  // namespace wick
