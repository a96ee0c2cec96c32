// One unit's part of .debug_line, in DWARF 2 to 5: its header, and the machine that its opcodes drive.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/symbols/dwarf_image.h"

namespace wick {

// The machine just after a row, from which it can go on.
struct LineRow {
  uint64_t address = 0;
  uint32_t position = 0;  // Of the next opcode.
  uint32_t file = 1;
  uint32_t line = 1;
  uint32_t discriminator = 0;
  bool ends_sequence = false;
  bool is_dropped = false;  // The linker dropped the code, and left its rows at address 0, 1 or -1.
};

class LineProgram {
 public:
  // Nothing if the header is damaged. `folder` is the unit's own. It and the image must outlive the program.
  static std::optional<LineProgram> read(const DwarfImage& image, uint64_t offset, std::string_view folder);

  // Moves `row` to the next one. False at the end, or where the opcodes are damaged.
  bool advance(LineRow& row) const;

  // With its folder, which may be relative. Empty if there is no such file.
  [[nodiscard]] std::string path(uint64_t file) const;

 private:
  struct Entry {
    std::string_view name;
    uint64_t folder = 0;
  };

  static std::vector<Entry> read_entries(ByteReader& header, const DwarfImage& image, bool is_64_bit);
  void read_older_entries(ByteReader& header, std::string_view folder);
  bool run_standard(uint8_t opcode, ByteReader& reader, LineRow& row) const;

  uint8_t instruction_size_ = 1;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 1;
  uint8_t first_special_ = 1;
  Bytes operand_counts_;  // From opcode 1 on.
  std::vector<Entry> folders_;
  std::vector<Entry> files_;
  Bytes opcodes_;
};

}  // namespace wick
