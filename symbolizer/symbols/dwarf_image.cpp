#include "symbolizer/symbols/dwarf_image.h"

#include <elfutils/libdw.h>

#include <cstring>
#include <string>

namespace wick {
namespace {

constexpr std::array<std::string_view, kDwarfSectionCount> kNames = {
    ".debug_info", ".debug_abbrev",   ".debug_str",  ".debug_str_offsets", ".debug_rnglists",
    ".debug_line", ".debug_line_str", ".debug_addr", ".debug_ranges"};

// After the null section and the names.
constexpr size_t kFirstSection = 2;

// An ELF file that has each of the sections, with one byte in it.
std::vector<char> make_headers() {
  struct {
    Elf64_Ehdr file;
    std::array<Elf64_Shdr, kFirstSection + kDwarfSectionCount> sections;
  } headers{};
  headers.file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                  .e_type = ET_EXEC,
                  .e_version = EV_CURRENT,
                  .e_shoff = sizeof headers.file,
                  .e_ehsize = sizeof headers.file,
                  .e_shentsize = sizeof(Elf64_Shdr),
                  .e_shnum = headers.sections.size(),
                  .e_shstrndx = 1};
  std::string names(1, '\0');
  for (size_t i = 0; i < kNames.size(); ++i) {
    headers.sections[kFirstSection + i] = {
        .sh_name = static_cast<Elf64_Word>(names.size()), .sh_type = SHT_PROGBITS, .sh_size = 1};
    names.append(kNames[i]).push_back('\0');
  }
  headers.sections[1] = {.sh_type = SHT_STRTAB, .sh_offset = sizeof headers, .sh_size = names.size()};
  names.insert(0, reinterpret_cast<const char*>(&headers), sizeof headers);
  return {names.begin(), names.end()};
}

}  // namespace

std::optional<DwarfSections> read_dwarf_sections(const ElfFile& file, std::string_view suffix) {
  DwarfSections sections;
  for (size_t i = 0; i < kNames.size(); ++i) {
    Result<SectionContents> contents = read_section(file, std::string(kNames[i]).append(suffix));
    if (!contents) return std::nullopt;
    sections[i] = std::move(*contents);
  }
  return sections;
}

void DwarfImage::Close::operator()(Elf* elf) const { elf_end(elf); }
void DwarfImage::Close::operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }

std::optional<DwarfImage> DwarfImage::open(const ElfFile& file) {
  std::optional<DwarfSections> sections = read_dwarf_sections(file);
  return sections ? open(std::move(*sections)) : std::nullopt;
}

std::optional<DwarfImage> DwarfImage::open(DwarfSections sections) {
  DwarfImage image;
  image.sections_ = std::move(sections);
  image.headers_ = make_headers();
  image.elf_.reset(elf_memory(image.headers_.data(), image.headers_.size()));
  for (size_t i = 0; i < kNames.size(); ++i) {
    Elf_Scn* section = elf_getscn(image.elf_.get(), kFirstSection + i);
    // Debian 12's libdw reads the first, and Debian 13's the second.
    for (Elf_Data* data : {elf_getdata(section, nullptr), elf_rawdata(section, nullptr)}) {
      if (data == nullptr) return std::nullopt;
      data->d_buf = const_cast<uint8_t*>(image.sections_[i].bytes.data());
      data->d_size = image.sections_[i].bytes.size();
    }
  }
  image.dwarf_.reset(dwarf_begin_elf(image.elf_.get(), DWARF_C_READ, nullptr));
  if (!image.dwarf_) return std::nullopt;
  return image;
}

}  // namespace wick
