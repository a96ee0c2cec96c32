// What a row of a summary says, apart from its stack, its labels and its file. Many rows share one.
#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <bit>
#include <span>

#include "profile/noise.h"
#include "summaries/bytes.h"

namespace wick {

// A bit for each of a summary's columns.
using ColumnSet = uint64_t;

template <typename Visit>
void for_each_column(ColumnSet columns, const Visit& visit) {
  for (; columns != 0; columns &= columns - 1) visit(static_cast<size_t>(std::countr_zero(columns)));
}

struct RowAmounts {
  enum Flag : uint8_t {
    kEndsInKernel = 1,
    kParked = 2,
    kStall = 4,
    kHasHolder = 8,
    kFineTime = 16,
    kTimeless = 32,  // It has the seconds of its file.
  };

  uint8_t flags = 0;
  // From the start of the minute in which the file starts. Without a length, it lies within that minute.
  std::chrono::microseconds start{};
  std::chrono::microseconds length{};
  int64_t records = 0;                     // The file's rows that it adds up. Each had exactly `columns`.
  ColumnSet columns = 0;                   // Those that are not 0.
  absl::InlinedVector<int64_t, 3> values;  // Of those, in order.
  // By kComparedMetrics: the sampling variance divided by the value, which unlike the variance repeats.
  std::array<float, kComparedMetrics.size()> draws{};
  // Of an event: the key and the value of each label that is a number. Of a sum of parked stalls: the
  // differences between their sorted lengths in microseconds.
  std::string_view list;

  [[nodiscard]] bool is(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] int64_t sum_of(ColumnSet wanted) const;
  void erase(ColumnSet unwanted);
  // Adds the values to a row that has every column.
  void add_to(std::span<int64_t> row) const;

  // `minute` is the one in which the file starts.
  [[nodiscard]] TimeSpan stretch(WallTime minute) const;
  [[nodiscard]] Sample sample(WallTime minute) const;

  void encode(std::string& bytes) const;
  void decode(std::string_view bytes, size_t all_columns);
};

}  // namespace wick
