#include "symbolizer/elf/section_contents.h"

#include <endian.h>
#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "symbolizer/elf/elf_claims.h"

namespace wick {
namespace {

constexpr uint32_t kZstd = 2;  // ELFCOMPRESS_ZSTD, which glibc 2.36 lacks.

bool inflate(std::span<const uint8_t> stored, uint32_t format, std::span<uint8_t> out) {
  if (format == kZstd)
    return ZSTD_decompress(out.data(), out.size(), stored.data(), stored.size()) == out.size();
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return format == ELFCOMPRESS_ZLIB && state &&
         libdeflate_zlib_decompress(state.get(), stored.data(), stored.size(), out.data(), out.size(),
                                    nullptr) == LIBDEFLATE_SUCCESS;
}

Result<SectionContents> inflated(std::span<const uint8_t> stored, uint32_t format, uint64_t size) {
  if (format == kZstd || format == ELFCOMPRESS_ZLIB) {
    const Compression compression = format == kZstd ? Compression::kZstd : Compression::kZlib;
    if (std::unique_ptr<PagedSection> paged = PagedSection::open(stored, compression, size))
      return SectionContents{.bytes = paged->bytes(), .paged = std::move(paged)};
  }
  SectionContents contents{.owned = std::make_unique_for_overwrite<uint8_t[]>(size)};
  contents.bytes = {contents.owned.get(), size};
  if (!inflate(stored, format, {contents.owned.get(), size})) return fail("a compressed section is damaged");
  return contents;
}

// "ZLIB", the size, and the stream.
Result<SectionContents> read_zdebug(std::span<const uint8_t> bytes) {
  constexpr size_t kHeaderSize = 12;
  if (bytes.size() < kHeaderSize || std::memcmp(bytes.data(), "ZLIB", 4) != 0) return SectionContents{bytes};
  uint64_t size = 0;
  std::memcpy(&size, bytes.data() + 4, sizeof size);
  if (be64toh(size) / kDeflateMaxGrowth > bytes.size()) return fail("a compressed section is damaged");
  return inflated(bytes.subspan(kHeaderSize), ELFCOMPRESS_ZLIB, be64toh(size));
}

}  // namespace

void SectionContents::detach() {
  if (owned) return;
  owned = std::make_unique_for_overwrite<uint8_t[]>(bytes.size());
  std::ranges::copy(bytes, owned.get());
  bytes = {owned.get(), bytes.size()};
  paged.reset();
}

Result<SectionContents> read_section(const ElfFile& file, std::string_view name) {
  const std::optional<Section> section = file.section(name);
  if (!section) {
    const std::optional<Section> older = file.section(".z" + std::string(name.substr(1)));
    return older && !older->compressed ? read_zdebug(older->bytes) : SectionContents{};
  }
  if (!section->compressed) return SectionContents{section->bytes};
  GElf_Chdr header{};
  const size_t header_size = gelf_fsize(file.handle(), ELF_T_CHDR, 1, EV_CURRENT);
  if (gelf_getchdr(elf_getscn(file.handle(), section->number), &header) == nullptr ||
      section->bytes.size() < header_size) {
    return fail("a compressed section is damaged");
  }
  return inflated(section->bytes.subspan(header_size), header.ch_type, header.ch_size);
}

}  // namespace wick
