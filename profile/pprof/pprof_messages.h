// Taking pprof's messages apart. Like protozero, all of this throws on bad input.
#pragma once

#include <fmt/core.h>

#include <array>
#include <protozero/pbf_message.hpp>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace wick {

struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void exceed_limit(size_t limit, std::string_view what) {
  throw Malformed(fmt::format("it has more than the limit of {} {}", limit, what));
}

inline void check_limit(size_t count, size_t limit, std::string_view what) {
  if (count > limit) exceed_limit(limit, what);
}

inline std::string_view contents(protozero::pbf_reader& message) {
  const protozero::data_view view = message.get_view();
  return {view.data(), view.size()};
}

// Calls `visit` with each string or nested message in `field`.
template <typename Field, typename Visit>
void each_message(std::string_view bytes, Field field, const Visit& visit) {
  for (protozero::pbf_message<Field> message(bytes.data(), bytes.size());
       message.next(field, protozero::pbf_wire_type::length_delimited);) {
    visit(contents(message));
  }
}

// The bytes of the varints in the current field of a repeated number, packed or not.
inline std::string_view varints(protozero::pbf_reader& message) {
  if (message.wire_type() == protozero::pbf_wire_type::length_delimited) return contents(message);
  const bool is_varint = message.wire_type() == protozero::pbf_wire_type::varint;
  const char* const start = message.data().data();
  message.skip();
  return is_varint ? std::string_view(start, message.data().data()) : std::string_view();
}

// Most of a profile's bytes are location ids of two bytes, which protozero decodes out of line.
template <typename Visit>
void each_varint(std::string_view bytes, const Visit& visit) {
  for (const char *at = bytes.begin(), *const end = bytes.end(); at != end;) {
    if (end - at >= 2 && (at[0] & 0x80) != 0 && (at[1] & 0x80) == 0) {
      visit(static_cast<uint64_t>((at[0] & 0x7f) | at[1] << 7));
      at += 2;
    } else {
      visit(protozero::decode_varint(&at, end));
    }
  }
}

template <typename Field>
std::vector<uint64_t> read_repeated(std::string_view bytes, Field field, size_t limit,
                                    std::string_view what) {
  std::vector<uint64_t> numbers;
  for (protozero::pbf_message<Field> message(bytes.data(), bytes.size()); message.next(field);) {
    each_varint(varints(message), [&](uint64_t number) {
      numbers.push_back(number);
      check_limit(numbers.size(), limit, what);
    });
  }
  return numbers;
}

// The single numbers of one message, by field, up to the field `last`. An absent one is 0.
template <auto last>
class Numbers {
 public:
  using Field = decltype(last);

  explicit Numbers(std::string_view bytes) {
    for (protozero::pbf_reader message(bytes.data(), bytes.size()); message.next();) {
      if (message.wire_type() == protozero::pbf_wire_type::varint && message.tag() < numbers_.size()) {
        numbers_[message.tag()] = message.get_uint64();
      } else {
        message.skip();
      }
    }
  }
  uint64_t operator[](Field field) const { return numbers_[static_cast<size_t>(field)]; }
  [[nodiscard]] int64_t as_signed(Field field) const { return static_cast<int64_t>((*this)[field]); }

 private:
  std::array<uint64_t, static_cast<size_t>(last) + 1> numbers_{};
};

}  // namespace wick
