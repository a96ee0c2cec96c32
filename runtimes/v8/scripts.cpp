#include "runtimes/v8/scripts.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "base/script_name.h"
#include "base/text.h"
#include "bpf/runtimes/v8/layout.h"

namespace wick {
namespace {

constexpr uint64_t kLongestScript = 64 << 20;  // In characters.

struct Source {
  uint64_t string = 0;
  uint64_t text = 0;
  uint64_t length = 0;
  uint64_t width = 0;
};

Source take_source(Description& description) {
  Source source{description.number(), description.number(), description.number()};
  source.width = (source.length & 0xff) == 2 ? 2 : 1;
  source.length >>= 8;
  return source;
}

// The collector may have moved the string, and given its place to something else. A slice's string is longer
// than the slice.
bool is_still_there(const Source& source, const wick_process_memory& memory) {
  uint32_t length = 0;
  uint16_t type = 0;
  uint64_t map = wick_word_at(&memory, source.string - 1);
  if (map % 2 == 0) map = wick_word_at(&memory, map);
  return wick_read_memory(&memory, &type, sizeof(type), map - 1 + WICK_V8_TYPE_OF_MAP) != 0 &&
         type < WICK_V8_FIRST_NON_STRING &&
         wick_read_memory(&memory, &length, sizeof(length), source.string - 1 + WICK_V8_STRING_LENGTH) != 0 &&
         (length == source.length ||
          (length > source.length && source.text != source.string - 1 + WICK_V8_STRING_DATA));
}

bool ends_line(char16_t previous, char16_t next) {
  return previous == u'\n' || previous == u'\u2028' || previous == u'\u2029' ||
         (previous == u'\r' && next != u'\n');
}

// 0 if the lines are not known.
uint32_t line_at(Bytes starts, uint64_t offset) {
  const auto lines = std::views::iota(size_t{0}, starts.size() / sizeof(uint32_t));
  const auto start_of = [&](size_t line) {
    return ByteReader(starts.subspan(line * sizeof(uint32_t))).read<uint32_t>();
  };
  return std::ranges::upper_bound(lines, offset, {}, start_of) - lines.begin();
}

}  // namespace

size_t read_line_starts(Description description, const wick_process_memory& memory, std::span<uint8_t> room) {
  const Source source = take_source(description);
  if (source.length > kLongestScript || !is_still_there(source, memory)) return 0;
  std::array<uint8_t, 16384> chunk;
  size_t size = 0;
  char16_t previous = u'\n';
  for (uint32_t offset = 0; offset < source.length;) {
    const size_t bytes = std::min<size_t>(chunk.size(), (source.length - offset) * source.width);
    if (wick_read_memory(&memory, chunk.data(), bytes, source.text + offset * source.width) == 0) return 0;
    for (size_t at = 0; at < bytes; at += source.width, ++offset) {
      const char16_t next = source.width == 2 ? chunk[at] | chunk[at + 1] << 8 : chunk[at];
      if (!ends_line(std::exchange(previous, next), next)) continue;
      if (size + sizeof(offset) > room.size()) return 0;
      std::memcpy(&room[size], &offset, sizeof(offset));
      size += sizeof(offset);
    }
  }
  return is_still_there(source, memory) ? size : 0;
}

SourceFrame name_script_frame(Description description, Bytes line_starts, uint32_t position) {
  take_source(description);
  const auto lines_before = static_cast<int32_t>(description.number());
  const auto line_of = [&](uint64_t offset) -> uint32_t {
    const int64_t line = line_at(line_starts, offset);
    return line != 0 ? std::max<int64_t>(0, line + lines_before) : 0;
  };
  const uint64_t start = description.number();
  SourceFrame frame{.start_line = line_of(start)};
  const uint64_t base = description.number();
  if (position != 0) frame.line = line_of(base + position - 1);
  frame.function = printable(description.characters());
  frame.file = printable(script_name(description.characters()));
  if (frame.file.starts_with("file:///")) frame.file.erase(0, std::string_view("file://").size());
  if (frame.function.empty()) {
    // Reports go by name, and would add up all functions that have none.
    frame.function = "(anonymous)";
    const std::string place =
        frame.start_line != 0 ? ":" + std::to_string(frame.start_line) : "@" + std::to_string(start);
    if (!frame.file.empty()) frame.function += " " + frame.file.substr(frame.file.rfind('/') + 1) + place;
  }
  frame.system_name = frame.function;
  return frame;
}

}  // namespace wick
