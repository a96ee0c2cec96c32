#include "profile/pprof/pprof_weight.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <algorithm>

#include "profile/pprof/pprof.h"
#include "profile/pprof/wire.h"
#include "profile/profile.h"
#include "profile/schema.h"

namespace wick {
namespace {

// The bytes of a row, with its share of a vector and a hash table that are just growing, and of malloc.
constexpr size_t kTableRow = 160;
constexpr size_t kSampleRow = sizeof(Sample) + 24;
constexpr size_t kListRow = 128;  // A stack or a set of labels.

// What a byte of the file can become. Four bytes make a Line or a Label, and the tables are also held as
// read.
constexpr size_t kPerTableByte = sizeof(Line) / 4 + 1;
constexpr size_t kPerSampleByte = std::max(sizeof(LocationId), sizeof(Label) / 4);

// Adds up the stacks and sets of labels that differ. Only hashes are kept, and only so many: after that, all
// that is not among them counts as new.
class DistinctLists {
 public:
  void add_string(std::string_view text) {
    const bool is_time =
        text == kLabels.time || text == kLabels.until || text == kLabels.time_us || text == kLabels.length_us;
    if ((is_time || text == kSlotLabel) && time_keys_.size() < kMostHashes / 2)
      time_keys_[strings_] = is_time ? INT64_MAX : kSlotsPerSecond - 1;
    ++strings_;
  }

  void add_sample(std::string_view bytes) {
    List stack{.hash = 1};
    List labels{.hash = 2};
    while (!bytes.empty()) {
      const auto field = take_field<SampleField>(bytes);
      if (field.name == SampleField::kLocationId) {
        const size_t frames = std::ranges::count_if(field.payload, [](char c) { return (c & 0x80) == 0; });
        stack.add(field.payload, frames * sizeof(LocationId));
      } else if (field.is_message(SampleField::kLabel) && !is_time(field.payload)) {
        labels.add(field.payload, sizeof(Label));
      }
    }
    for (const List& list : {stack, labels}) {
      const bool is_new =
          hashes_.size() < kMostHashes ? hashes_.insert(list.hash).second : !hashes_.contains(list.hash);
      if (is_new) weight_ += kListRow + list.bytes;
    }
  }

  [[nodiscard]] size_t weight() const { return weight_; }

 private:
  static constexpr size_t kMostHashes = 1'500'000;  // 18 MiB.

  struct List {
    size_t hash = 0;
    size_t bytes = 0;

    void add(std::string_view encoded, size_t decoded_bytes) {
      hash = absl::HashOf(hash, encoded);
      bytes += decoded_bytes;
    }
  };

  // Such a label is a field of the Sample.
  [[nodiscard]] bool is_time(std::string_view bytes) const {
    const Numbers<LabelField::kNumUnit> label(bytes);
    const auto most = time_keys_.find(label[LabelField::kKey]);
    const int64_t number = label.as_signed(LabelField::kNum);
    return most != time_keys_.end() && number > 0 && number <= most->second && label[LabelField::kStr] == 0 &&
           label[LabelField::kNumUnit] == 0;
  }

  uint64_t strings_ = 0;
  absl::flat_hash_map<uint64_t, int64_t> time_keys_;  // With the largest number that is a time.
  absl::flat_hash_set<size_t> hashes_;
  size_t weight_ = 0;
};

}  // namespace

size_t memory_limit(size_t file_size) {
  return std::max(pprof_limits::kMemoryFloor, file_size * pprof_limits::kMemoryPerByte);
}

void PprofWeight::add(ProfileField name, size_t field_bytes) {
  const bool is_sample = name == ProfileField::kSample;
  ++(is_sample ? samples_ : table_rows_);
  (is_sample ? sample_bytes_ : table_bytes_) += field_bytes;
  if (name == ProfileField::kSampleType) check_limit(++columns_, pprof_limits::kColumns, "columns");
}

size_t PprofWeight::without_stacks_and_labels() const {
  return table_rows_ * kTableRow + table_bytes_ * kPerTableByte +
         samples_ * (kSampleRow + columns_ * sizeof(int64_t));
}

size_t PprofWeight::at_most() const {
  return without_stacks_and_labels() + samples_ * 2 * kListRow + sample_bytes_ * kPerSampleByte;
}

Result<PprofWeight> weigh_packed(std::string_view packed) {
  const size_t limit = memory_limit(packed.size());
  PprofWeight weight;
  DistinctLists lists;
  const auto check = [&]() -> Result<> {
    if (weight.without_stacks_and_labels() + lists.weight() <= limit) return {};
    return fail(fmt::format("it unpacks to more than the limit of {} bytes for a file of its size", limit),
                "if you trust the file, unpack it with gunzip and give the result", EFBIG);
  };
  WICK_CHECK(each_packed_field(packed, [&](const OuterField& field) {
    weight.add(field.name, field.whole.size());
    if (field.is_message(ProfileField::kStringTable)) lists.add_string(field.payload);
    return check();
  }));
  if (weight.at_most() <= limit) return weight;

  // It reads the file again, since the strings may come last.
  WICK_CHECK(each_packed_field(packed, [&](const OuterField& field) {
    if (field.is_message(ProfileField::kSample)) lists.add_sample(field.payload);
    return check();
  }));
  return weight;
}

}  // namespace wick
