#include <utility>

#include "base/units.h"
#include "runtimes/perf_map/worker/jit_format.h"
#include "runtimes/perf_map/worker/jit_name.h"
#include "runtimes/perf_map/worker/v8_name.h"

namespace wick {
namespace {

constexpr size_t kMaxLineBytes = 16 << 10;

struct MapLine {
  uint64_t start = 0;
  uint64_t size = 0;
  std::string_view name;
};

// With the blanks after it, of which there must be one, and more text after those.
bool take_number(std::string_view& text, uint64_t& number) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  if (!consume_number(text, number, 16)) return false;
  const size_t blanks = text.find_first_not_of(" \t");
  if (blanks == 0 || blanks == std::string_view::npos) return false;
  text.remove_prefix(blanks);
  return true;
}

std::optional<MapLine> parse_line(std::string_view text) {
  MapLine line;
  if (!take_number(text, line.start) || !take_number(text, line.size)) return std::nullopt;
  line.name = text;
  return line;
}

class PerfMap : public JitFormat {
 public:
  Result<uint64_t> read(FileBytes& file, uint32_t place, CodeRanges& ranges) override {
    const std::string_view text = file.at(place, kMaxLineBytes);
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) {
      if (text.size() < kMaxLineBytes) return 0;
      in_long_line_ = true;
      return text.size();
    }
    if (std::exchange(in_long_line_, false) || v8_.continues_name(text.substr(0, end), place)) return end + 1;
    const std::optional<MapLine> line = parse_line(text.substr(0, end));
    if (line && v8_.accepts(line->name, place + end - line->name.size(), line->size))
      ranges.add({.start = line->start, .end = line->start + line->size, .place = place});
    return end + 1;
  }

  std::optional<SourceFrame> describe(FileBytes& file, const CodeRecord& record, uint64_t) override {
    constexpr size_t kUsualLineBytes = 512;
    std::string_view text = file.at(record.place, kUsualLineBytes);
    if (text.find('\n') == std::string_view::npos) text = file.at(record.place, kMaxLineBytes);
    const std::optional<MapLine> line = parse_line(text.substr(0, text.find('\n')));
    if (!line || line->start != record.start) return std::nullopt;
    return parse_jit_name(line->name);
  }

 private:
  bool in_long_line_ = false;
  V8Lines v8_;
};

}  // namespace

std::unique_ptr<JitFormat> perf_map_format() { return std::make_unique<PerfMap>(); }

}  // namespace wick
