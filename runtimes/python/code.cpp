#include "runtimes/python/code.h"

#include <utf8.h>

#include <algorithm>
#include <cstring>

#include "base/script_name.h"
#include "base/text.h"
#include "runtimes/description.h"

namespace wick {
namespace {

// A str is an array of code points of one, two or four bytes.
std::string text_of(Description& description) {
  std::string_view bytes = description.bytes();
  const size_t width = description.width();
  constexpr uint32_t kLastCodePoint = 0x10ffff;
  std::string text;
  if (width != 1 && width != 2 && width != 4) return text;
  for (; bytes.size() >= width; bytes.remove_prefix(width)) {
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

// Only the first byte of an entry has its top bit set. It also holds the entry's form, and for how many
// instructions the entry stands. Columns follow, which are of no use here.
uint32_t line_of(std::span<const uint8_t> lines, int64_t line, uint32_t instruction) {
  enum Form : uint8_t { kSameLine = 10, kNoColumns = 13, kLong, kNoLocation };
  uint32_t end = 0;
  for (size_t at = 0; at < lines.size(); ++at) {
    if ((lines[at] & 0x80) == 0) continue;
    const int form = lines[at] >> 3 & 15;
    if (form == kNoColumns || form == kLong) {
      line += signed_number(lines.subspan(at + 1));
    } else if (form > kSameLine && form < kNoColumns) {
      line += form - kSameLine;
    }
    end += (lines[at] & 7) + 1;
    if (end > instruction) return form == kNoLocation || line < 0 || line > INT32_MAX ? 0 : line;
  }
  return 0;
}

// Before 3.11 the table has pairs of bytes: how many bytes of code, and how many lines further on. In 3.9 the
// line changes after that code, and in 3.10 before it.
uint32_t line_by_pairs(std::span<const uint8_t> lines, int64_t line, uint32_t instruction,
                       bool changes_first) {
  constexpr int8_t kNoLine = INT8_MIN;
  uint32_t end = 0;
  for (; lines.size() >= 2; lines = lines.subspan(2)) {
    end += lines[0];
    const bool is_here = end > 2 * instruction;
    const auto change = static_cast<int8_t>(lines[1]);
    if (changes_first && change == kNoLine) {
      if (is_here) return 0;
    } else if (changes_first || !is_here) {
      line += change;
    }
    if (is_here) break;
  }
  return line < 0 || line > INT32_MAX ? 0 : line;
}

}  // namespace

std::vector<SourceFrame> name_python_frame(std::span<const uint8_t> bytes, uint32_t instruction) {
  Description description(bytes);
  const uint64_t minor = description.number();
  const uint32_t first_line = description.number() & INT32_MAX;
  const std::string name = text_of(description);
  if (name.empty()) return {};
  std::string file = script_name(text_of(description));
  const std::string_view table = description.bytes();
  const std::span lines(reinterpret_cast<const uint8_t*>(table.data()), table.size());
  const uint32_t line = minor >= 11 ? line_of(lines, first_line, instruction)
                                    : line_by_pairs(lines, first_line, instruction, minor == 10);
  return {{name, name, std::move(file), line, first_line}};
}

}  // namespace wick
