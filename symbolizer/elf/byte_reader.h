// Reads little-endian numbers from untrusted bytes. A read past the end gives 0, moves to the end
// and marks the reader as failed, so a parser checks once after a group of reads.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace wick {

using Bytes = std::span<const uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class ByteReader {
 public:
  // `address` is that of the first byte, for pointers that are relative to their own place.
  explicit ByteReader(Bytes bytes, uint64_t address = 0) : bytes_(bytes), address_(address) {}

  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] bool at_end() const { return position_ == bytes_.size(); }
  [[nodiscard]] size_t position() const { return position_; }
  [[nodiscard]] size_t remaining() const { return bytes_.size() - position_; }
  [[nodiscard]] uint64_t address() const { return address_ + position_; }

  void fail() {
    failed_ = true;
    position_ = bytes_.size();
  }

  Bytes take(uint64_t size) {
    if (size > remaining()) {
      fail();
      return {};
    }
    position_ += size;
    return bytes_.subspan(position_ - size, size);
  }

  template <typename T>
  T read() {
    T value{};
    if (const Bytes bytes = take(sizeof(T)); !bytes.empty()) std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
  }

  uint8_t byte() { return read<uint8_t>(); }
  uint64_t uleb() { return leb(false); }
  int64_t sleb() { return static_cast<int64_t>(leb(true)); }

  // Moves past the next byte if it is `expected`.
  bool accept(uint8_t expected) {
    if (at_end() || bytes_[position_] != expected) return false;
    ++position_;
    return true;
  }

  // A number in the format that the low half of a DW_EH_PE encoding names.
  uint64_t encoded_number(uint8_t encoding);

  // A pointer in a DW_EH_PE encoding. `data_base` is what DW_EH_PE_datarel counts from. Fails for the bases
  // that x86-64 does not define, and for an indirect pointer, whose value only the loader knows.
  uint64_t encoded_pointer(uint8_t encoding, uint64_t data_base = 0);

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
      const uint64_t part = byte();
      value |= (part & 0x7f) << shift;
      shift += 7;
      if ((part & 0x80) != 0) continue;
      return is_signed && shift < 64 && (part & 0x40) != 0 ? value | ~uint64_t{0} << shift : value;
    }
    fail();
    return 0;
  }

  Bytes bytes_;
  uint64_t address_;
  size_t position_ = 0;
  bool failed_ = false;
};

}  // namespace wick
