#include "symbolizer/elf/elf_claims.h"

#include <endian.h>
#include <fmt/core.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace wick {
namespace {

constexpr uint64_t kMaxSections = 1 << 17;

// DWARF shrinks to a third or so, and its strings to a tenth. Zeros shrink to a thousandth.
constexpr uint64_t kMaxGrowth = 32;
constexpr uint64_t kAlwaysInflatedBytes = 16 << 20;

// A count that does not fit in the ELF header is the size of section 0.
template <typename FileHeader, typename SectionHeader>
uint64_t extended_section_count(const auto& read) {
  FileHeader file{};
  SectionHeader first{};
  if (!read(file, 0) || file.e_shnum != 0 || file.e_shoff == 0) return 0;
  const auto number = [big = file.e_ident[EI_DATA] == ELFDATA2MSB](auto field) -> uint64_t {
    if (sizeof field == sizeof(uint64_t)) return big ? be64toh(field) : le64toh(field);
    return big ? be32toh(field) : le32toh(field);
  };
  if (!read(first, number(file.e_shoff))) return 0;
  return number(first.sh_size);
}

// 0 if the section is not compressed. The older .zdebug sections open with "ZLIB" and their size.
uint64_t inflated_size(std::string_view bytes, const GElf_Shdr& header, Elf_Scn* section) {
  if ((header.sh_flags & SHF_COMPRESSED) != 0) {
    GElf_Chdr compression{};
    return gelf_getchdr(section, &compression) == nullptr ? 0 : compression.ch_size;
  }
  uint64_t size = 0;
  if (bytes.size() < 4 + sizeof size || !bytes.starts_with("ZLIB")) return 0;
  std::memcpy(&size, bytes.data() + 4, sizeof size);
  // libelf itself refuses more than deflate can give, and a string such as ZLIB_VERSION reads as far more.
  return be64toh(size) / kDeflateMaxGrowth > bytes.size() ? 0 : be64toh(size);
}

// `read` fills its first argument from an offset in the file.
Result<> check_count(const auto& read) {
  char elf_class = ELFCLASSNONE;
  if (!read(elf_class, EI_CLASS)) return {};
  uint64_t count = 0;
  if (elf_class == ELFCLASS32) count = extended_section_count<Elf32_Ehdr, Elf32_Shdr>(read);
  if (elf_class == ELFCLASS64) count = extended_section_count<Elf64_Ehdr, Elf64_Shdr>(read);
  if (count <= kMaxSections) return {};
  return fail(
      fmt::format("damaged ELF file: it claims {} sections, and the limit is {}", count, kMaxSections));
}

}  // namespace

Result<> check_section_count(int fd) {
  return check_count([fd](auto& value, uint64_t offset) {
    return ::pread(fd, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
  });
}

Result<> check_section_count(std::span<const char> image) {
  return check_count([image](auto& value, uint64_t offset) {
    if (offset > image.size() || image.size() - offset < sizeof value) return false;
    std::memcpy(&value, &image[offset], sizeof value);
    return true;
  });
}

Result<> check_inflated_size(Elf* elf) {
  size_t size = 0;
  const char* start = elf_rawfile(elf, &size);
  const std::string_view file(start, size);
  uint64_t stored = 0;
  __uint128_t inflated = 0;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_offset > file.size()) continue;
    const std::string_view bytes = file.substr(header.sh_offset, header.sh_size);
    const uint64_t claimed = inflated_size(bytes, header, section);
    inflated += claimed;
    if (claimed != 0) stored = std::min(stored + bytes.size(), file.size());  // Sections may overlap.
  }
  if (inflated <= kAlwaysInflatedBytes + stored * kMaxGrowth) return {};
  return fail(
      fmt::format("damaged ELF file: {} bytes of compressed sections claim to hold {}", stored, inflated));
}

}  // namespace wick
