#include "symbolizer/elf/elf_file.h"

#include <absl/strings/escaping.h>
#include <gelf.h>
#include <sys/mman.h>

#include <algorithm>

#include "symbolizer/elf/elf_claims.h"

namespace wick {
namespace {

std::string build_id_in(Elf_Data* notes) {
  GElf_Nhdr note{};
  size_t name = 0;
  size_t description = 0;
  for (size_t at = 0; notes != nullptr && (at = gelf_getnote(notes, at, &note, &name, &description)) != 0;) {
    const char* bytes = static_cast<const char*>(notes->d_buf);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= 64 &&
        std::string_view(bytes + name, note.n_namesz) == std::string_view("GNU\0", 4)) {
      return absl::BytesToHexString({bytes + description, note.n_descsz});
    }
  }
  return {};
}

}  // namespace

void ElfFile::Close::operator()(Elf* elf) const { elf_end(elf); }

Result<ElfFile> ElfFile::open(Fd fd) {
  elf_version(EV_CURRENT);
  WICK_CHECK(check_section_count(fd.get()));
  ElfFile file;
  file.fd_ = std::move(fd);
  file.elf_.reset(elf_begin(file.fd_.get(), ELF_C_READ_MMAP, nullptr));
  WICK_CHECK(file.read_headers());
  return file;
}

Result<ElfFile> ElfFile::from_image(std::vector<char> image) {
  elf_version(EV_CURRENT);
  WICK_CHECK(check_section_count(image));
  ElfFile file;
  file.image_ = std::move(image);
  file.elf_.reset(elf_memory(file.image_.data(), file.image_.size()));
  WICK_CHECK(file.read_headers());
  return file;
}

Result<> ElfFile::read_headers() {
  if (!elf_ || elf_kind(handle()) != ELF_K_ELF) return fail("not an ELF file");
  size_t size = 0;
  size_t headers = 0;
  const char* bytes = elf_rawfile(handle(), &size);
  if (bytes == nullptr || elf_getphdrnum(handle(), &headers) != 0) {
    return fail(std::string("damaged ELF file: ") + elf_errmsg(-1));
  }
  bytes_ = {reinterpret_cast<const uint8_t*>(bytes), size};
  WICK_CHECK(check_inflated_size(handle()));

  GElf_Phdr header{};
  for (size_t i = 0; i < headers && gelf_getphdr(handle(), static_cast<int>(i), &header) != nullptr; ++i) {
    if (header.p_type != PT_LOAD || header.p_offset >= size) continue;
    segments_.push_back({FileOffset{header.p_offset}, ElfAddress{header.p_vaddr},
                         std::min(header.p_filesz, size - header.p_offset), (header.p_flags & PF_X) != 0});
  }
  return {};
}

void ElfFile::release_pages() const {
  if (fd_) ::madvise(const_cast<uint8_t*>(bytes_.data()), bytes_.size(), MADV_DONTNEED);
}

std::vector<Segment> ElfFile::code_segments() const {
  std::vector<Segment> code;
  std::ranges::copy_if(segments_, std::back_inserter(code), &Segment::executable);
  return code;
}

std::vector<Segment> ElfFile::linked_code() const {
  std::vector<Segment> code;
  GElf_Phdr header{};
  for (int i = 0; gelf_getphdr(handle(), i, &header) != nullptr; ++i) {
    if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0)
      code.push_back({FileOffset{header.p_vaddr}, ElfAddress{header.p_vaddr}, header.p_memsz, true});
  }
  return code;
}

uint16_t ElfFile::machine() const {
  const Elf64_Ehdr* const header = elf64_getehdr(handle());
  return header != nullptr && header->e_ident[EI_DATA] == ELFDATA2LSB ? header->e_machine : 0;
}

bool ElfFile::is_i386() const {
  const Elf32_Ehdr* const header = elf32_getehdr(handle());
  return header != nullptr && header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_machine == EM_386;
}

std::span<const uint8_t> ElfFile::bytes_at(ElfAddress address) const {
  for (const Segment& segment : segments_) {
    if (!segment.holds(address)) continue;
    return bytes_.subspan(raw(segment.offset), segment.size).subspan(raw(address) - raw(segment.address));
  }
  return {};
}

std::optional<Section> ElfFile::section(std::string_view name) const {
  size_t names = 0;
  if (elf_getshdrstrndx(handle(), &names) != 0) return std::nullopt;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(handle(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type == SHT_NOBITS) continue;
    const char* found = elf_strptr(handle(), names, header.sh_name);
    if (found == nullptr || name != found) continue;
    if (header.sh_offset > bytes_.size() || header.sh_size > bytes_.size() - header.sh_offset) break;
    return Section{ElfAddress{header.sh_addr}, bytes_.subspan(header.sh_offset, header.sh_size),
                   (header.sh_flags & SHF_COMPRESSED) != 0, elf_ndxscn(section)};
  }
  return std::nullopt;
}

std::string ElfFile::build_id() const {
  // Debug files have true section headers only, and some stripped programs have program headers only.
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(handle(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_NOTE) continue;
    if (std::string id = build_id_in(elf_getdata(section, nullptr)); !id.empty()) return id;
  }
  GElf_Phdr header{};
  for (int i = 0; gelf_getphdr(handle(), i, &header) != nullptr; ++i) {
    if (header.p_type != PT_NOTE) continue;
    Elf_Data* notes = elf_getdata_rawchunk(handle(), static_cast<int64_t>(header.p_offset), header.p_filesz,
                                           header.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    if (std::string id = build_id_in(notes); !id.empty()) return id;
  }
  return {};
}

}  // namespace wick
