// The records of an .eh_frame or a .debug_frame section. Works on any bytes, in time linear in their number:
// a damaged record is left out, and no byte belongs to two FDEs.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/result.h"
#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/elf/segment.h"

namespace wick {

struct EhFrame {
  Bytes bytes;  // May run on past the last record.
  ElfAddress address{};
  // Positions in `bytes` where FDEs are known to start, sorted. They let the scan recover from a bad length.
  std::vector<uint32_t> known_fdes;
  bool is_debug_frame = false;
  ElfAddress entry{};  // Of the file.
  bool is_32_bit = false;
};

// What a group of FDEs has in common.
struct Cie {
  Bytes instructions;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint64_t return_address_column = 0;
  uint8_t pointer_encoding = 0;
  bool has_augmentation_data = false;
  bool signal_frame = false;
};

// The description of one stretch of code.
struct Fde {
  ElfAddress start{};
  uint32_t size = 0;  // Never 0.
  uint32_t cie = 0;   // An index into FrameRecords::cies.
  uint32_t instructions_position = 0;
  uint32_t instructions_size = 0;
};

struct FrameRecords {
  std::vector<Cie> cies;
  std::vector<Fde> fdes;  // In the section's order.
};

// Fails only if there are too many FDEs.
Result<FrameRecords> read_frame_records(const EhFrame& eh_frame);

struct EhFrameHeader {
  ElfAddress eh_frame{};
  std::vector<uint32_t> known_fdes;
};

// Reads an .eh_frame_hdr section.
std::optional<EhFrameHeader> read_eh_frame_header(Bytes bytes, ElfAddress address);

}  // namespace wick
