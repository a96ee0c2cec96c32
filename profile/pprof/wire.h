// The one reader of protobuf fields, for whatever decodes, weighs, splits, patches or edits a pprof file.
//
// It copies nothing: a field points into the bytes that it came from. Like protozero, it throws on bad input,
// and catching() turns that into a Result.
#pragma once

#include <fmt/core.h>

#include <array>
#include <functional>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <stdexcept>
#include <string_view>

#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof_fields.h"

namespace wick {

struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void exceed_limit(size_t limit, std::string_view what);

inline void check_limit(size_t count, size_t limit, std::string_view what) {
  if (count > limit) exceed_limit(limit, what);
}

Failure invalid_pprof(std::string_view reason);

template <typename Read>
auto catching(const Read& read) -> decltype(read()) try {
  return read();
} catch (const Malformed& error) {
  return invalid_pprof(error.what());
} catch (const protozero::exception&) {
  return invalid_pprof("it is truncated, or in another format");
}

// `Name` is the enum of one message's field numbers.
template <typename Name>
struct WireField {
  Name name{};
  bool is_number = false;
  bool is_nested = false;    // A string, a message, or packed numbers.
  uint64_t number = 0;       // If is_number.
  std::string_view payload;  // Of either kind, without the key and the length.
  std::string_view whole;

  [[nodiscard]] bool is_message(Name wanted) const { return is_nested && name == wanted; }

  // Of a repeated number, packed or not. Most of a profile's bytes are location ids of two bytes, which
  // protozero decodes out of line.
  template <typename Visit>
  void each_number(const Visit& visit) const {
    for (const char *at = payload.begin(), *const end = payload.end(); at != end;) {
      if (end - at >= 2 && (at[0] & 0x80) != 0 && (at[1] & 0x80) == 0) {
        visit(static_cast<uint64_t>((at[0] & 0x7f) | at[1] << 7));
        at += 2;
      } else {
        visit(protozero::decode_varint(&at, end));
      }
    }
  }
};

// Takes the first field off `bytes`, which must not be empty. Leaves them as they are if it throws.
// Going through protozero's pbf_reader here makes all of decoding measurably slower.
template <typename Name>
[[gnu::always_inline]] inline WireField<Name> take_field(std::string_view& bytes) {
  using enum protozero::pbf_wire_type;
  const char* at = bytes.begin();
  const auto key = static_cast<uint32_t>(protozero::decode_varint(&at, bytes.end()));
  const auto type = static_cast<protozero::pbf_wire_type>(key & 7);
  if (key >> 3 == 0) throw protozero::invalid_tag_exception();
  WireField<Name> field{static_cast<Name>(key >> 3), type == varint, type == length_delimited};
  const char* const after_key = at;
  if (field.is_number) {
    field.number = protozero::decode_varint(&at, bytes.end());
    field.payload = {after_key, at};
  } else {
    if (!field.is_nested && type != fixed32 && type != fixed64)
      throw protozero::unknown_pbf_wire_type_exception();
    const uint64_t size = field.is_nested   ? protozero::decode_varint(&at, bytes.end())
                          : type == fixed32 ? 4
                                            : 8;
    if (size > static_cast<size_t>(bytes.end() - at)) throw protozero::end_of_buffer_exception();
    if (field.is_nested) field.payload = {at, size};
    at += size;
  }
  field.whole = {bytes.begin(), at};
  bytes = {at, bytes.end()};
  return field;
}

// Calls `visit` with each string or nested message in the field `name`.
template <typename Name, typename Visit>
void each_message(std::string_view bytes, Name name, const Visit& visit) {
  while (!bytes.empty()) {
    if (const auto field = take_field<Name>(bytes); field.is_message(name)) visit(field.payload);
  }
}

// Calls `visit` with each number in the repeated field `name`.
template <typename Name, typename Visit>
void each_number(std::string_view bytes, Name name, const Visit& visit) {
  while (!bytes.empty()) {
    if (const auto field = take_field<Name>(bytes); field.name == name) field.each_number(visit);
  }
}

// The single numbers of one message, by field, up to the field `last`. An absent one is 0.
template <auto last>
class Numbers {
 public:
  using Name = decltype(last);

  explicit Numbers(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto field = take_field<size_t>(bytes);
      if (field.is_number && field.name < numbers_.size()) numbers_[field.name] = field.number;
    }
  }
  uint64_t operator[](Name name) const { return numbers_[static_cast<size_t>(name)]; }
  [[nodiscard]] int64_t as_signed(Name name) const { return static_cast<int64_t>((*this)[name]); }

 private:
  std::array<uint64_t, static_cast<size_t>(last) + 1> numbers_{};
};

// The outermost fields of a profile that is too large to hold unpacked, and that `read` hands over in pieces.
// Stops at the first failure of `visit`.
using OuterField = WireField<ProfileField>;
using VisitField = std::function<Result<>(const OuterField&)>;
Result<> each_streamed_field(const std::function<Result<>(const TakePiece&)>& read, size_t longest_field,
                             const VisitField& visit);

// The same for gzip in memory, within pprof_limits.
Result<> each_packed_field(std::string_view packed, const VisitField& visit);

}  // namespace wick
