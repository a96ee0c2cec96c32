// The layout is that of tools/perf/Documentation/jitdump-specification.txt in Linux.
#include <utility>
#include <vector>

#include "base/script_name.h"
#include "runtimes/perf_map/worker/jit_format.h"
#include "runtimes/perf_map/worker/jit_name.h"
#include "symbolizer/symbols/demangle.h"

namespace wick {
namespace {

constexpr uint32_t kMagic = 0x4A695444;
constexpr size_t kMaxLineRecordBytes = 1 << 20;

// V8 signs the header's padding, and adds to each line's address the size of the ELF header that
// `perf inject` would put before the code.
constexpr uint32_t kV8Padding = 0xdeadbeef;
constexpr uint64_t kV8LineShift = 64;

struct FileHeader {
  uint32_t magic, version, size, machine, padding, pid;
  uint64_t time, flags;
};

enum RecordKind : uint32_t { kLoad, kMove, kLines };

struct RecordHeader {
  uint32_t kind, size;
  uint64_t time;
};

struct Load {  // The name and the code follow.
  RecordHeader header;
  uint32_t pid, tid;
  uint64_t mapped_at, address, size, index;
};

struct Move {
  RecordHeader header;
  uint32_t pid, tid;
  uint64_t mapped_at, old_address, new_address, size, index;
};

struct Lines {  // It precedes the load of its code.
  RecordHeader header;
  uint64_t address, count;
};

struct LineEntry {  // The file's name follows.
  uint64_t address;
  uint32_t line, column;
};

template <typename T>
std::optional<T> first_of(std::string_view bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

template <typename T>
std::optional<T> read_at(FileBytes& file, uint32_t place) {
  return first_of<T>(file.at(place, sizeof(T)));
}

struct SourceLine {
  uint64_t offset;  // In the code.
  uint32_t line;
  std::string_view file;
};

// Empty unless the entries fill the record, up to its padding. With a `known_file`, each entry is taken to
// have a name of that length, whatever its bytes.
std::vector<SourceLine> parse_lines(std::string_view bytes, uint64_t shift, std::string_view known_file) {
  const std::optional<Lines> lines = first_of<Lines>(bytes);
  if (!lines) return {};
  bytes.remove_prefix(sizeof(Lines));
  std::vector<SourceLine> parsed;
  std::string_view file = known_file;
  for (uint64_t i = 0; i < lines->count; ++i) {
    const std::optional<LineEntry> entry = first_of<LineEntry>(bytes);
    if (!entry) return {};
    bytes.remove_prefix(sizeof(LineEntry));
    const size_t length = known_file.empty() ? bytes.find('\0') : known_file.size();
    if (length >= bytes.size() || bytes[length] != '\0') return {};
    constexpr std::string_view kSameFile = "\xff";
    if (known_file.empty() && bytes.substr(0, length) != kSameFile) file = bytes.substr(0, length);
    bytes.remove_prefix(length + 1);
    parsed.push_back({entry->address - lines->address - shift, entry->line, file});
  }
  if (bytes.size() >= sizeof(uint64_t)) return {};
  std::ranges::stable_sort(parsed, {}, &SourceLine::offset);
  return parsed;
}

class Jitdump : public JitFormat {
 public:
  Result<uint64_t> read(FileBytes& file, uint32_t place, CodeRanges& ranges) override {
    if (place == 0) {
      const std::optional<FileHeader> header = read_at<FileHeader>(file, 0);
      if (!header || header->size > file.size()) return 0;
      if (header->size < sizeof(FileHeader)) return damaged(0);
      line_shift_ = header->padding == kV8Padding ? kV8LineShift : 0;
      return header->size;
    }
    const std::optional<RecordHeader> header = read_at<RecordHeader>(file, place);
    if (!header || header->size == 0 || header->size > file.size() - place) return 0;
    if (header->size < sizeof(RecordHeader)) return damaged(place);
    const std::string_view bytes = file.at(place, std::min<size_t>(header->size, sizeof(Move)));
    if (const auto load = first_of<Load>(bytes); load && header->kind == kLoad) {
      const uint32_t lines = load->address == lines_address_ ? std::exchange(lines_place_, 0) : 0;
      ranges.add({load->address, load->address + load->size, place, lines});
    } else if (const auto move = first_of<Move>(bytes); move && header->kind == kMove) {
      if (const CodeRecord* old = ranges.find(move->old_address); old && old->start == move->old_address)
        ranges.add({move->new_address, move->new_address + move->size, old->place, old->lines});
    } else if (const auto lines = first_of<Lines>(bytes); lines && header->kind == kLines) {
      lines_address_ = lines->address;
      lines_place_ = header->size <= kMaxLineRecordBytes ? place : 0;
    }
    return header->size;
  }

  std::optional<SourceFrame> describe(FileBytes& file, const CodeRecord& record, uint64_t address) override {
    if (std::exchange(described_, record.place) != record.place) decode(file, record);
    if (frame_.function.empty()) return std::nullopt;
    SourceFrame frame = frame_;
    const auto after = std::ranges::upper_bound(lines_, address - record.start, {}, &SourceLine::offset);
    if (after == lines_.begin()) return frame;
    const SourceLine& source = *std::prev(after);
    const std::string script = script_name(source.file.substr(0, kMaxNameBytes));
    // V8 has named any script that has a name, and what it writes here may be freed memory.
    if (frame.file.empty() && (line_shift_ == 0 || script == "<unknown>")) frame.file = script;
    // A line in another file is that of an inlined function, which the record does not name.
    if (frame.file == script) frame.line = source.line;
    return frame;
  }

 private:
  static Failure damaged(uint32_t place) {
    return fail("its jitdump has a record of an impossible size at byte " + std::to_string(place));
  }

  void decode(FileBytes& file, const CodeRecord& record) {
    const size_t size = read_at<RecordHeader>(file, record.place).value_or(RecordHeader{}).size;
    const std::string_view name = file.at(uint64_t{record.place} + sizeof(Load),
                                          std::min(size - std::min(size, sizeof(Load)), kMaxNameBytes));
    frame_ = parse_jit_name(name.substr(0, name.find('\0')));
    lines_.clear();
    if (record.lines == 0) return;
    const size_t lines_size = read_at<RecordHeader>(file, record.lines).value_or(RecordHeader{}).size;
    line_record_ = file.at(record.lines, std::min(lines_size, kMaxLineRecordBytes));
    lines_ = parse_lines(line_record_, line_shift_, {});
    // Node.js 20 writes some of these names from memory that it has freed.
    if (lines_.empty() && !frame_.file.empty()) lines_ = parse_lines(line_record_, line_shift_, frame_.file);
  }

  uint64_t line_shift_ = 0;
  uint64_t lines_address_ = 0;  // Of the last line record.
  uint32_t lines_place_ = 0;

  // The load that was described last.
  uint32_t described_ = 0;
  SourceFrame frame_;
  std::string line_record_;
  std::vector<SourceLine> lines_;
};

}  // namespace

std::unique_ptr<JitFormat> jitdump_format(FileBytes& file) {
  return read_at<uint32_t>(file, 0) == kMagic ? std::make_unique<Jitdump>() : nullptr;
}

}  // namespace wick
