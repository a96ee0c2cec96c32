#include "analysis/symbolize/stand_in.h"

#include <absl/strings/escaping.h>
#include <elf.h>
#include <unistd.h>

#include <array>

#include "base/text.h"

namespace wick {
namespace {

constexpr uint64_t kHeadersSize = 4096;  // The segments follow, one after the other.
constexpr size_t kMaxSegments = 32;
constexpr uint64_t kMaxSegmentSize = uint64_t{4} << 30;
constexpr std::array<uint64_t, 3> kPageSizes = {4096, 16384, 65536};
#ifdef __aarch64__
constexpr Elf64_Half kMachine = EM_AARCH64;
#else
constexpr Elf64_Half kMachine = EM_X86_64;
#endif

template <typename Header>
void append(std::string& bytes, const Header& header) {
  bytes.append(reinterpret_cast<const char*>(&header), sizeof(header));
}

// The ELF address at which `range` starts, if it is a mapping of `segment`.
std::optional<uint64_t> linked_start(const MappedRange& range, const LinkedCode& segment, bool is_movable) {
  const uint64_t size = range.limit - range.start;
  if (range.start == segment.address && size <= segment.size) return range.start;
  for (const uint64_t page : kPageSizes) {
    const uint64_t first = segment.address / page * page;
    const uint64_t end = (segment.address + segment.size + page - 1) / page * page;
    if (!is_movable && range.start >= first && range.limit <= end) return range.start;
    if (is_movable && range.start % page == 0 && size == end - first) return first;
  }
  return std::nullopt;
}

}  // namespace

Result<Fd> make_stand_in(const IndexedFile& debug_file) {
  const auto too_large = [&] {
    return fail(printable(debug_file.path) + " claims more code than a program has");
  };
  if (debug_file.segments.size() > kMaxSegments) return too_large();
  const auto headers = static_cast<Elf64_Half>(debug_file.segments.size() + 1);
  std::string bytes;
  append(bytes,
         Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                    .e_type = ET_DYN,
                    .e_machine = kMachine,
                    .e_version = EV_CURRENT,
                    .e_phoff = sizeof(Elf64_Ehdr),
                    .e_ehsize = sizeof(Elf64_Ehdr),
                    .e_phentsize = sizeof(Elf64_Phdr),
                    .e_phnum = headers});
  uint64_t size = kHeadersSize;
  for (const LinkedCode& segment : debug_file.segments) {
    if (segment.size > kMaxSegmentSize) return too_large();
    append(bytes, Elf64_Phdr{.p_type = PT_LOAD,
                             .p_flags = PF_R | PF_X,
                             .p_offset = size,
                             .p_vaddr = segment.address,
                             .p_filesz = segment.size,
                             .p_memsz = segment.size});
    size += segment.size;
  }

  const std::string id = absl::HexStringToBytes(debug_file.build_id);
  std::string note;
  append(note, Elf64_Nhdr{sizeof(ELF_NOTE_GNU), static_cast<Elf64_Word>(id.size()), NT_GNU_BUILD_ID});
  note.append(ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)).append(id).resize((note.size() + 3) / 4 * 4);
  append(bytes, Elf64_Phdr{.p_type = PT_NOTE,
                           .p_offset = bytes.size() + sizeof(Elf64_Phdr),
                           .p_filesz = note.size(),
                           .p_align = 4});
  Fd file = WICK_TRY(memory_file(bytes + note));
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0)
    return fail_errno("cannot make a file in memory");
  return file;
}

std::optional<FileOffset> offset_in_stand_in(const IndexedFile& debug_file, const Place& place) {
  std::optional<FileOffset> found;
  uint64_t offset = kHeadersSize;
  for (const LinkedCode& segment : debug_file.segments) {
    if (const std::optional<uint64_t> start = linked_start(place.range, segment, debug_file.is_movable)) {
      const uint64_t within = place.address - place.range.start + *start - segment.address;
      if (within < segment.size && std::exchange(found, FileOffset{offset + within})) return std::nullopt;
    }
    offset += segment.size;
  }
  return found;
}

}  // namespace wick
