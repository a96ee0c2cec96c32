// One part of a summary: tables of names, and then rows in the order of their stacks.
//
// Each stack is written as its difference from the one before, so reading a section walks its call tree depth
// first, and costs a step for each call and not for each frame of each stack. The tables are sorted by their
// text, so the order is the same in every section, and sections are merged as sorted lists are. Neither takes
// more memory than the tables and a block of rows.
//
// Most calls are in only one stack, which was seen once or twice. Those ends of stacks are twigs, and lie
// apart, so that a rough picture can do without them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <compare>
#include <span>
#include <vector>

#include "runtimes/call_kind.h"
#include "summaries/bytes.h"

namespace wick {

// A call. An inlined one has a frame of its own. Its texts are in SectionTables::strings.
struct SummaryFrame {
  uint32_t name = 0;
  CallKind kind = CallKind::kNative;
  uint32_t file = 0;
  uint32_t module = 0;
  uint32_t build_id = 0;
  int64_t line = 0;

  // What a call tree tells frames apart by.
  [[nodiscard]] uint64_t call() const { return uint64_t{name} << 8 | static_cast<uint8_t>(kind); }
  auto operator<=>(const SummaryFrame&) const = default;
};

// Each is sorted, and has nothing twice.
struct SectionTables {
  std::vector<std::string_view> strings;
  std::vector<SummaryFrame> frames;
  std::vector<std::string_view> label_sets;  // A text for each key and value, in the order of the keys.
};

// Frames, the root first. The first is the process's name, which may be empty.
using FramePath = std::span<const uint32_t>;

// By their calls, and only then by their frames.
std::strong_ordering compare_paths(FramePath left, FramePath right, std::span<const SummaryFrame> frames);

struct SectionRow {
  uint32_t labels = 0;
  uint32_t file = 0;     // Among those of the summary.
  uint32_t amounts = 0;  // Among those of the block.
};

struct SectionBytes {
  std::string bytes;
  size_t table_bytes = 0;  // In memory.
};

class SectionWriter {
 public:
  SectionWriter(const SectionTables& tables, Packing packing);

  // Stacks come in order, and a stack's rows in the order of their labels and files.
  void begin_stack(FramePath path);
  void add_row(uint32_t labels, uint32_t file, std::string_view amounts);

  SectionBytes finish() &&;

 private:
  void end_stack(FramePath next);
  void end_block();

  Packing packing_;
  size_t frame_width_;
  SectionBytes section_;
  std::vector<uint32_t> written_;
  std::vector<uint32_t> path_;
  size_t stack_rows_ = 0;
  size_t block_rows_ = 0;
  SectionRow last_;
  absl::flat_hash_map<std::string, uint32_t> amount_ids_;
  // Each packs better by itself.
  std::string shapes_;
  std::string frames_;
  std::string twigs_;
  std::string labels_;
  std::string files_;
  std::string ids_;
  std::string amounts_;
};

// It throws on bad input, and every id that it gives is in range.
class SectionReader {
 public:
  // The bytes must outlive it.
  SectionReader(std::string_view bytes, size_t files, bool skips_twigs = false);
  SectionReader(const SectionReader&) = delete;
  SectionReader& operator=(const SectionReader&) = delete;

  [[nodiscard]] const SectionTables& tables() const { return tables_; }

  // Goes to the next stack, or to more rows of the same one. False at the end.
  bool next();
  void rewind();

  [[nodiscard]] FramePath path() const { return std::span(path_).first(depth_ - skipped_); }
  [[nodiscard]] bool lacks_twig() const { return skipped_ != 0; }
  [[nodiscard]] size_t shared() const { return shared_; }  // How much of it the stack before had too.
  [[nodiscard]] std::span<const SectionRow> rows() const { return rows_; }

  // Those of the current block, encoded.
  [[nodiscard]] std::span<const std::string_view> amounts() const { return amounts_; }
  [[nodiscard]] bool begins_block() const { return begins_block_; }

 private:
  void read_block();
  void read_frames(std::string_view& stream, size_t first, size_t last);

  size_t file_count_;
  bool skips_twigs_;
  std::array<std::string, 8> buffers_;
  SectionTables tables_;
  SummaryBytes blocks_;
  SummaryBytes rest_;
  SummaryBytes shapes_;
  std::string_view frames_;
  std::string_view twigs_;
  SummaryBytes labels_;
  SummaryBytes files_;
  SummaryBytes ids_;
  std::vector<std::string_view> amounts_;
  uint32_t used_amounts_ = 0;
  bool begins_block_ = false;
  std::vector<uint32_t> path_;
  size_t depth_ = 0;
  size_t skipped_ = 0;
  size_t shared_ = 0;
  std::vector<SectionRow> rows_;
  uint32_t last_labels_ = 0;
};

}  // namespace wick
