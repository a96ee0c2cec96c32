#include "symbolizer/unwind/elf_layout.h"

#include <gelf.h>

#include <algorithm>
#include <string_view>

#include "symbolizer/unwind/unwind_limits.h"

namespace wick {
namespace {

// A static program has no .eh_frame_hdr, so without section headers nothing points at .eh_frame. It opens
// with the CIE that every assembler writes.
EhFrame search_for_first_cie(const ElfFile& file) {
  using namespace std::string_view_literals;
  const std::string_view after_length = file.machine() == EM_AARCH64
                                            ? "\0\0\0\0\x01zR\0\x04\x78\x1e\x01\x1b\x0c\x1f\0"sv
                                            : "\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01"sv;
  constexpr size_t kLengthSize = 4;
  const Bytes bytes = file.bytes().first(std::min(file.bytes().size(), unwind_limits::kEhFrameBytes));
  const void* found = memmem(bytes.data(), bytes.size(), after_length.data(), after_length.size());
  if (found == nullptr) return {};
  const FileOffset offset{static_cast<size_t>(static_cast<const uint8_t*>(found) - bytes.data()) -
                          kLengthSize};
  for (const Segment& segment : file.segments()) {
    if (segment.holds(offset)) return {file.bytes_at(segment.to_address(offset)), segment.to_address(offset)};
  }
  return {};
}

EhFrame find_records(const ElfFile& file) {
  const std::optional<Section> index = program_header(file, PT_GNU_EH_FRAME);
  std::optional<EhFrameHeader> header =
      index ? read_eh_frame_header(index->bytes, index->address) : std::nullopt;
  if (const std::optional<Section> section = file.section(".eh_frame")) {
    if (!header || header->eh_frame != section->address) return {section->bytes, section->address};
    return {section->bytes, section->address, std::move(header->known_fdes)};
  }
  if (header) return {file.bytes_at(header->eh_frame), header->eh_frame, std::move(header->known_fdes)};
  return file.section(".text") ? EhFrame{} : search_for_first_cie(file);
}

}  // namespace

std::optional<Section> program_header(const ElfFile& file, uint32_t type) {
  GElf_Phdr header{};
  for (int i = 0; gelf_getphdr(file.handle(), i, &header) != nullptr; ++i) {
    if (header.p_type != type) continue;
    const Bytes bytes = file.bytes_at(ElfAddress{header.p_vaddr});
    return Section{ElfAddress{header.p_vaddr}, bytes.first(std::min(bytes.size(), header.p_filesz))};
  }
  return std::nullopt;
}

ElfAddress entry_of(const ElfFile& file) {
  GElf_Ehdr header{};
  return ElfAddress{gelf_getehdr(file.handle(), &header) != nullptr ? header.e_entry : 0};
}

EhFrame find_eh_frame(const ElfFile& file) {
  EhFrame eh_frame = find_records(file);
  eh_frame.entry = entry_of(file);
  eh_frame.is_32_bit = file.is_i386();
  return eh_frame;
}

}  // namespace wick
