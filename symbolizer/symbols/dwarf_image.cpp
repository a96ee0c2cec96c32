#include "symbolizer/symbols/dwarf_image.h"

#include <elfutils/libdw.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "symbolizer/symbols/section_list.h"

namespace wick {
namespace {

constexpr uint32_t kUncompressed = 0;
constexpr uint32_t kZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.
constexpr uint64_t kMaxSectionBytes = uint64_t{1} << 36;

constexpr std::array<std::string_view, 9> kNeededSections = {
    ".debug_info",        ".debug_abbrev", ".debug_line",   ".debug_str",     ".debug_line_str",
    ".debug_str_offsets", ".debug_addr",   ".debug_ranges", ".debug_rnglists"};

struct Part {
  std::string_view name;
  std::span<const uint8_t> stored;
  uint32_t compression = kUncompressed;
  uint64_t size = 0;  // Once inflated.
};

std::vector<Part> needed_parts(const ElfFile& file) {
  std::vector<Part> parts;
  const std::vector<SectionHeader> sections = list_sections(file);
  for (const std::string_view name : kNeededSections) {
    const auto header = std::ranges::find(sections, name, &SectionHeader::name);
    const std::optional<Section> section = file.section(name);
    if (header == sections.end() || !section) continue;
    Part part{name, section->bytes, kUncompressed, section->bytes.size()};
    if ((header->sh_flags & SHF_COMPRESSED) != 0) {
      Elf64_Chdr compression{};
      if (part.stored.size() < sizeof compression) continue;
      std::memcpy(&compression, part.stored.data(), sizeof compression);
      part = {name, part.stored.subspan(sizeof compression), compression.ch_type, compression.ch_size};
    }
    if (part.size <= kMaxSectionBytes) parts.push_back(part);
  }
  return parts;
}

bool inflate(const Part& part, char* out) {
  switch (part.compression) {
    case kUncompressed:
      if (part.stored.size() != part.size) return false;
      std::memcpy(out, part.stored.data(), part.size);
      return true;
    case ELFCOMPRESS_ZLIB: {
      const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
          libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
      return state && libdeflate_zlib_decompress(state.get(), part.stored.data(), part.stored.size(), out,
                                                 part.size, nullptr) == LIBDEFLATE_SUCCESS;
    }
    case kZstd:
      return ZSTD_decompress(out, part.size, part.stored.data(), part.stored.size()) == part.size;
    default:
      return false;
  }
}

// The ELF header, the section headers and the section names. The parts follow at their sh_offset.
struct Layout {
  std::string head;
  std::vector<Elf64_Shdr> sections;  // The null section, the names, then one for each part.
  uint64_t size = 0;
};
constexpr size_t kFirstPart = 2;

Layout lay_out(Elf64_Ehdr header, const std::vector<Part>& parts) {
  Layout layout{.sections = std::vector<Elf64_Shdr>(kFirstPart)};
  std::string names(1, '\0');
  for (const Part& part : parts) {
    layout.sections.push_back(
        {.sh_name = static_cast<Elf64_Word>(names.size()), .sh_type = SHT_PROGBITS, .sh_size = part.size});
    names.append(part.name).push_back('\0');
  }
  layout.sections[1] = {.sh_type = SHT_STRTAB, .sh_size = names.size()};
  const size_t table_size = layout.sections.size() * sizeof(Elf64_Shdr);
  layout.size = sizeof header + table_size;
  for (Elf64_Shdr& section : std::span(layout.sections).subspan(1)) {
    section.sh_offset = layout.size;
    layout.size += section.sh_size;
  }

  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = sizeof header;
  header.e_shnum = static_cast<Elf64_Half>(layout.sections.size());
  header.e_shstrndx = 1;
  layout.head.append(reinterpret_cast<const char*>(&header), sizeof header)
      .append(reinterpret_cast<const char*>(layout.sections.data()), table_size)
      .append(names);
  return layout;
}

}  // namespace

void DwarfImage::Close::operator()(Elf* elf) const { elf_end(elf); }
void DwarfImage::Close::operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }

std::optional<DwarfImage> DwarfImage::open(const ElfFile& file) {
  DwarfImage image;
  const std::vector<Part> parts = needed_parts(file);
  const bool compressed = std::ranges::any_of(parts, &Part::compression);
  const Elf64_Ehdr* header = elf64_getehdr(file.handle());
  if (compressed && header != nullptr) {
    const Layout layout = lay_out(*header, parts);
    image.inflated_ = std::make_unique_for_overwrite<char[]>(layout.size);
    std::ranges::copy(layout.head, image.inflated_.get());
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!inflate(parts[i], &image.inflated_[layout.sections[kFirstPart + i].sh_offset]))
        return std::nullopt;
    }
    image.elf_.reset(elf_memory(image.inflated_.get(), layout.size));
  }
  image.dwarf_.reset(dwarf_begin_elf(image.elf_ ? image.elf_.get() : file.handle(), DWARF_C_READ, nullptr));
  if (!image.dwarf_) return std::nullopt;
  return image;
}

}  // namespace wick
