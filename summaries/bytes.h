// What summaries are made of: varints, texts with their length, and zstd frames. Reading throws on bad input.
#pragma once

#include <cstdint>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

#include "profile/pprof/wire.h"

namespace wick {

inline void put_number(std::string& bytes, uint64_t number) {
  protozero::add_varint_to_buffer(&bytes, number);
}
inline void put_signed(std::string& bytes, int64_t number) {
  put_number(bytes, protozero::encode_zigzag64(number));
}
inline void put_text(std::string& bytes, std::string_view text) {
  put_number(bytes, text.size());
  bytes += text;
}

// Bytes that live only until they are merged are not worth much effort.
enum class Packing : uint8_t { kQuick, kTight };
void put_packed(std::string& bytes, std::string_view plain, Packing packing);

class SummaryBytes {
 public:
  static constexpr size_t kMostUnpacked = size_t{128} << 20;

  SummaryBytes() = default;
  explicit SummaryBytes(std::string_view bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  [[nodiscard]] bool empty() const { return at_ == end_; }
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }

  // protozero decodes two bytes out of line.
  uint64_t number() {
    if (end_ - at_ < 2 || (at_[0] & ~at_[1] & 0x80) == 0) return protozero::decode_varint(&at_, end_);
    at_ += 2;
    return (at_[-2] & 0x7f) | at_[-1] << 7;
  }
  int64_t signed_number() { return protozero::decode_zigzag64(number()); }

  uint64_t below(uint64_t limit) {
    const uint64_t value = number();
    if (value >= limit) out_of_range();
    return value;
  }

  // Of things that follow, and take a byte or more each.
  size_t count() { return below(rest().size()); }

  std::string_view text() {
    const uint64_t size = number();
    if (size > rest().size()) out_of_range();
    at_ += size;
    return {at_ - size, size};
  }

  // What put_packed() wrote. The result reads `buffer`.
  SummaryBytes unpack(std::string& buffer);

  [[noreturn]] static void out_of_range();

 private:
  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

Failure damaged_summary();

// Turns what reading throws into an error.
template <typename Read>
auto reading_summary(const Read& read) -> decltype(read()) try {
  return read();
} catch (const Malformed&) {
  return damaged_summary();
} catch (const protozero::exception&) {
  return damaged_summary();
}

}  // namespace wick
