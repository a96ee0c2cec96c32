#include "summaries/amounts.h"

#include "profile/saturate.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;

// No time in a summary lies further from its file, so that no sum of times overflows.
constexpr microseconds kFarthest = std::chrono::years(20);

// A stall's value is about its length, and the difference takes fewer bytes.
uint64_t expected_value(const RowAmounts& row) {
  return row.is(RowAmounts::kStall) && row.records == 1 ? row.length / 1ns : 0;
}

}  // namespace

int64_t RowAmounts::sum_of(ColumnSet wanted) const {
  int64_t sum = 0;
  const int64_t* value = values.data();
  for_each_column(columns, [&](size_t column) {
    if ((wanted >> column & 1) != 0) sum = saturating_add(sum, *value);
    ++value;
  });
  return sum;
}

void RowAmounts::erase(ColumnSet unwanted) {
  for_each_column(columns & unwanted, [this](size_t column) {
    const ColumnSet bit = ColumnSet{1} << column;
    values.erase(values.begin() + std::popcount(columns & (bit - 1)));
    columns ^= bit;
  });
}

void RowAmounts::add_to(std::span<int64_t> row) const {
  const int64_t* value = values.data();
  for_each_column(columns, [&](size_t column) { row[column] = saturating_add(row[column], *value++); });
}

TimeSpan RowAmounts::stretch(WallTime minute) const {
  return {minute + start, minute + start + (length == 0us ? 1min : length)};
}

Sample RowAmounts::sample(WallTime minute) const {
  const TimeSpan span = stretch(minute);
  Sample sample{.time = second_of(span.first), .until = second_of(span.last)};
  if (is(kFineTime)) sample.set_stretch(span);
  return sample;
}

void RowAmounts::encode(std::string& bytes) const {
  put_number(bytes, flags);
  put_number(bytes, length.count());
  put_signed(bytes, length == 0us ? start / 1min : start.count());
  put_number(bytes, records);
  put_number(bytes, columns);
  for (const int64_t value : values) put_signed(bytes, static_cast<int64_t>(value - expected_value(*this)));
  // Most are 0, or equal to the one before.
  uint32_t last = 0;
  for (const float draw : draws) {
    const auto bits = std::bit_cast<uint32_t>(draw);
    put_number(bytes, bits == 0 ? 0 : uint64_t{bits ^ std::exchange(last, bits)} + 1);
  }
  bytes += list;
}

void RowAmounts::decode(std::string_view bytes, size_t all_columns) {
  SummaryBytes from(bytes);
  flags = static_cast<uint8_t>(from.number());
  length = microseconds(from.below(kFarthest.count()));
  const microseconds unit = length == 0us ? microseconds(1min) : 1us;
  start = protozero::decode_zigzag64(from.below(length == 0us ? kFarthest / 1min : kFarthest.count())) * unit;
  records = static_cast<int64_t>(from.below(UINT32_MAX));
  columns = from.below(ColumnSet{1} << all_columns);
  values.clear();
  for_each_column(columns, [&](size_t) {
    values.push_back(static_cast<int64_t>(from.signed_number() + expected_value(*this)));
  });
  uint32_t last = 0;
  for (float& draw : draws) {
    const uint64_t change = from.number();
    draw = change == 0 ? 0 : std::bit_cast<float>(last ^= static_cast<uint32_t>(change - 1));
  }
  list = from.rest();
}

}  // namespace wick
