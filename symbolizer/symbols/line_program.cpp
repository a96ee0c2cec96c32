#include "symbolizer/symbols/line_program.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "symbolizer/symbols/demangle.h"

namespace wick {
namespace {

uint64_t read_offset(ByteReader& reader, bool is_64_bit) {
  return is_64_bit ? reader.read<uint64_t>() : reader.read<uint32_t>();
}

std::string_view text_at(Bytes bytes, uint64_t offset) {
  if (offset >= bytes.size()) return {};
  const auto* text = reinterpret_cast<const char*>(&bytes[offset]);
  return {text, ::strnlen(text, std::min(bytes.size() - offset, kMaxNameBytes))};
}

std::string_view read_text(ByteReader& reader) {
  const Bytes rest = ByteReader(reader).take(reader.remaining());
  reader.take(std::ranges::find(rest, 0) - rest.begin() + 1);
  return text_at(rest, 0);
}

struct Field {
  std::string_view text;
  uint64_t number = 0;
};

// Each form takes at least a byte.
Field read_field(ByteReader& reader, uint64_t form, const DwarfImage& image, bool is_64_bit) {
  switch (form) {
    case DW_FORM_string:
      return {.text = read_text(reader)};
    case DW_FORM_strp:
      return {.text = text_at(image.bytes(kDebugStr), read_offset(reader, is_64_bit))};
    case DW_FORM_line_strp:
      return {.text = text_at(image.bytes(kDebugLineStr), read_offset(reader, is_64_bit))};
    case DW_FORM_udata:
      return {.number = reader.uleb()};
    case DW_FORM_data1:
      return {.number = reader.byte()};
    case DW_FORM_data2:
      return {.number = reader.read<uint16_t>()};
    case DW_FORM_data4:
      return {.number = reader.read<uint32_t>()};
    case DW_FORM_data8:
      return {.number = reader.read<uint64_t>()};
    case DW_FORM_data16:
      reader.take(16);
      return {};
    case DW_FORM_block:
      reader.take(reader.uleb());
      return {};
    default:
      reader.fail();
      return {};
  }
}

// Returns whether it makes a row.
bool run_extended(ByteReader operands, LineRow& row) {
  const uint8_t opcode = operands.byte();
  if (opcode == DW_LNE_set_address) {
    const bool is_64_bit = operands.remaining() == sizeof(uint64_t);
    row.address = read_offset(operands, is_64_bit);
    row.is_dropped = row.address <= 1 || row.address == (is_64_bit ? UINT64_MAX : UINT32_MAX);
  }
  if (opcode == DW_LNE_set_discriminator) row.discriminator = static_cast<uint32_t>(operands.uleb());
  row.ends_sequence = opcode == DW_LNE_end_sequence;
  return row.ends_sequence;
}

}  // namespace

std::vector<LineProgram::Entry> LineProgram::read_entries(ByteReader& header, const DwarfImage& image,
                                                          bool is_64_bit) {
  std::vector<std::pair<uint64_t, uint64_t>> layout(header.byte());
  for (auto& [meaning, form] : layout) {
    meaning = header.uleb();
    form = header.uleb();
  }
  std::vector<Entry> entries;
  for (uint64_t left = header.uleb(); left > 0 && !layout.empty() && !header.failed(); --left) {
    Entry& entry = entries.emplace_back();
    for (const auto& [meaning, form] : layout) {
      const Field field = read_field(header, form, image, is_64_bit);
      if (meaning == DW_LNCT_path) entry.name = field.text;
      if (meaning == DW_LNCT_directory_index) entry.folder = field.number;
    }
  }
  return entries;
}

// Before DWARF 5, both lists count from 1.
void LineProgram::read_older_entries(ByteReader& header, std::string_view folder) {
  folders_ = {{folder}};
  for (std::string_view name; !(name = read_text(header)).empty();) folders_.push_back({name});
  files_ = {{}};
  for (std::string_view name; !(name = read_text(header)).empty();) {
    files_.push_back({name, header.uleb()});
    header.uleb();  // Its time,
    header.uleb();  // and its size.
  }
}

std::optional<LineProgram> LineProgram::read(const DwarfImage& image, uint64_t offset,
                                             std::string_view folder) {
  ByteReader section(image.bytes(kDebugLine));
  section.take(offset);
  const auto short_length = section.read<uint32_t>();
  const bool is_64_bit = short_length == UINT32_MAX;
  ByteReader unit(section.take(is_64_bit ? section.read<uint64_t>() : short_length));
  const auto version = unit.read<uint16_t>();
  if (version < 2 || version > 5) return std::nullopt;
  if (version == 5) unit.take(2);  // The sizes of an address and of a segment selector.
  ByteReader header(unit.take(read_offset(unit, is_64_bit)));

  LineProgram program;
  program.opcodes_ = unit.take(std::min<size_t>(unit.remaining(), UINT32_MAX));
  program.instruction_size_ = header.byte();
  header.take(version >= 4 ? 2 : 1);  // Operations in an instruction, and whether rows begin as statements.
  program.line_base_ = header.read<int8_t>();
  program.line_range_ = header.byte();
  program.first_special_ = header.byte();
  program.operand_counts_ = header.take(program.first_special_ - uint64_t{1});
  if (version == 5) {
    program.folders_ = read_entries(header, image, is_64_bit);
    program.files_ = read_entries(header, image, is_64_bit);
  } else {
    program.read_older_entries(header, folder);
  }
  if (header.failed() || program.line_range_ == 0) return std::nullopt;
  return program;
}

// Returns whether it makes a row.
bool LineProgram::run_standard(uint8_t opcode, ByteReader& reader, LineRow& row) const {
  switch (opcode) {
    case DW_LNS_copy:
      return true;
    case DW_LNS_advance_pc:
      row.address += reader.uleb() * instruction_size_;
      break;
    case DW_LNS_advance_line:
      row.line += static_cast<uint32_t>(reader.sleb());
      break;
    case DW_LNS_set_file:
      row.file = static_cast<uint32_t>(reader.uleb());
      break;
    case DW_LNS_const_add_pc:
      row.address += uint64_t{instruction_size_} * ((255 - first_special_) / line_range_);
      break;
    case DW_LNS_fixed_advance_pc:
      row.address += reader.read<uint16_t>();
      break;
    default:
      for (int left = operand_counts_[opcode - 1]; left > 0; --left) reader.uleb();
  }
  return false;
}

bool LineProgram::advance(LineRow& row) const {
  ByteReader reader(opcodes_);
  reader.take(row.position);
  if (row.ends_sequence) row = {};
  row.discriminator = 0;
  for (bool is_row = false; !is_row && !reader.failed();) {
    const uint8_t opcode = reader.byte();
    if (opcode >= first_special_) {
      const int steps = opcode - first_special_;
      row.address += uint64_t{instruction_size_} * (steps / line_range_);
      row.line += line_base_ + steps % line_range_;
      is_row = true;
    } else if (opcode == 0) {
      is_row = run_extended(ByteReader(reader.take(reader.uleb())), row);
    } else {
      is_row = run_standard(opcode, reader, row);
    }
  }
  row.position = static_cast<uint32_t>(reader.position());
  return !reader.failed();
}

std::string LineProgram::path(uint64_t file) const {
  if (file >= files_.size()) return {};
  const auto& [name, folder] = files_[file];
  if (name.empty() || name.starts_with('/') || folder >= folders_.size() || folders_[folder].name.empty())
    return std::string(name);
  return std::string(folders_[folder].name).append("/").append(name);
}

}  // namespace wick
