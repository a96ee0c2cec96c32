#include "runtimes/python/code.h"

#include <utf8.h>

#include <algorithm>
#include <cstring>

#include "base/script_name.h"
#include "base/text.h"
#include "bpf/runtimes/python/layout.h"

namespace wick {
namespace {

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

}  // namespace

std::vector<SourceFrame> name_python_frame(std::span<const uint8_t> description, uint32_t instruction) {
  const auto take = [&](size_t size) {
    const std::span<const uint8_t> part = description.first(std::min(size, description.size()));
    description = description.subspan(part.size());
    return part;
  };
  wick_python_code code;
  constexpr size_t kHeader = offsetof(wick_python_code, bytes);
  if (description.size() < kHeader) return {};
  std::memcpy(&code, take(kHeader).data(), kHeader);
  const std::string name = text_of(take(code.sizes[0]), code.widths[0]);
  std::string file = script_name(text_of(take(code.sizes[1]), code.widths[1]));
  return {{name, name, std::move(file), line_of(take(code.sizes[2]), code.first_line, instruction),
           code.first_line}};
}

}  // namespace wick
