#include "daemon/python/python_code.h"

#include <utf8.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "base/script_name.h"
#include "base/text.h"

namespace wick {
namespace {

std::atomic<size_t> live_bytes;

// A str is an array of code points of one, two or four bytes.
std::string text_of(std::span<const uint8_t> bytes, size_t width) {
  constexpr uint32_t kLastCodePoint = 0x10ffff;
  std::string text;
  if (width != 1 && width != 2 && width != 4) return text;
  for (; bytes.size() >= width; bytes = bytes.subspan(width)) {
    uint32_t point = 0;
    std::memcpy(&point, bytes.data(), width);
    utf8::unchecked::append(std::min(point, kLastCodePoint), std::back_inserter(text));
  }
  return printable(text);
}

// Six bits a byte, the lowest first, and the sign in the lowest bit of all.
int64_t signed_number(std::span<const uint8_t> bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < std::min<size_t>(bytes.size(), 6); ++i) {
    value |= uint64_t{bytes[i] & 63U} << (6 * i);
    if ((bytes[i] & 64) == 0) break;
  }
  return static_cast<int64_t>(value >> 1) * (value % 2 == 1 ? -1 : 1);
}

}  // namespace

PythonCode::PythonCode(const wick_code_record& record) : id_(record.id), first_line_(record.first_line) {
  const std::span<const uint8_t> bytes = record.bytes;
  name_ = text_of(bytes.first(record.sizes[0]), record.widths[0]);
  file_ = script_name(text_of(bytes.subspan(record.sizes[0], record.sizes[1]), record.widths[1]));
  const auto lines = bytes.subspan(record.sizes[0] + record.sizes[1], record.sizes[2]);
  lines_.assign(lines.begin(), lines.end());
  live_bytes += this->bytes();
}

PythonCode::~PythonCode() { live_bytes -= bytes(); }

size_t PythonCode::bytes_of_all() { return live_bytes; }

// Only the first byte of an entry has its top bit set. It also holds the entry's form, and for how many
// instructions the entry stands. Columns follow, which are of no use here.
uint32_t PythonCode::line_of(uint64_t frame) const {
  enum Form : uint8_t { kSameLine = 10, kNoColumns = 13, kLong, kNoLocation };
  const uint32_t instruction = frame & WICK_UNKNOWN_INSTRUCTION;
  int64_t line = first_line_;
  uint32_t end = 0;
  for (size_t at = 0; at < lines_.size(); ++at) {
    if ((lines_[at] & 0x80) == 0) continue;
    const int form = lines_[at] >> 3 & 15;
    if (form == kNoColumns || form == kLong) {
      line += signed_number(std::span(lines_).subspan(at + 1));
    } else if (form > kSameLine && form < kNoColumns) {
      line += form - kSameLine;
    }
    end += (lines_[at] & 7) + 1;
    if (end > instruction) return form == kNoLocation || line < 0 || line > INT32_MAX ? 0 : line;
  }
  return 0;
}

}  // namespace wick
