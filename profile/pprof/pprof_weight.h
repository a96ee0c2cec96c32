// The most memory that decoding a profile can take, found without taking it. This is what tells a gzip bomb.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "profile/pprof/pprof_fields.h"

namespace wick {

// What a gzipped file of this size may take.
size_t memory_limit(size_t file_size);

// The weight of a profile, from the number and the sizes of its outermost fields.
class PprofWeight {
 public:
  void add(ProfileField name, size_t field_bytes);

  [[nodiscard]] size_t samples() const { return samples_; }
  [[nodiscard]] size_t table_bytes() const { return table_bytes_; }  // Of all fields but the samples.

  [[nodiscard]] size_t without_stacks_and_labels() const;
  // As if no two samples shared a stack or their labels.
  [[nodiscard]] size_t at_most() const;

 private:
  size_t columns_ = 0;
  size_t samples_ = 0;
  size_t sample_bytes_ = 0;
  size_t table_rows_ = 0;
  size_t table_bytes_ = 0;
};

// Unpacks a file piece by piece, and fails with EFBIG as soon as it is heavier than its memory_limit().
// Stacks and labels that repeat count once. Throws on what is not protobuf.
Result<PprofWeight> weigh_packed(std::string_view packed);

}  // namespace wick
