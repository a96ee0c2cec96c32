#include "symbolizer/go/go_module.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <vector>

namespace wick {
namespace {

constexpr uint32_t kMagicOf118 = 0xfffffff0;
constexpr uint32_t kMagicOf120 = 0xfffffff1;

// A program's data may hold what looks like a header or a pointer to one, but not many.
constexpr size_t kMaxCandidates = 8;

// Words of the runtime's moduledata, which opens with pointers to the header and to the names.
constexpr uint64_t kTextWord = 22;
constexpr uint64_t kFunctionDataWordOf118 = 38;
constexpr uint64_t kFunctionDataWordOf120 = 40;
constexpr uint64_t kFunctionDataWordOf127 = 43;

uint64_t read_word(ByteReader& reader, size_t size) {
  return size == sizeof(uint64_t) ? reader.read<uint64_t>() : reader.read<uint32_t>();
}

// The file's pointers as they are once loaded at address 0. lld puts them only in relocations.
class Pointers {
 public:
  Pointers(const ElfFile& file, size_t size)
      : file_(file), size_(size), relocations_(file.section(".rela.dyn").value_or(Section{}).bytes) {
    if (relocations_.empty()) relocations_ = file.section(".rela").value_or(Section{}).bytes;
  }

  [[nodiscard]] uint64_t at(uint64_t address) const {
    ByteReader stored(file_.bytes_at(ElfAddress{address}));
    if (const uint64_t value = read_word(stored, size_); value != 0) return value;
    for (ByteReader reader(relocations_); !reader.at_end();) {
      if (const auto entry = reader.read<Elf64_Rela>(); entry.r_offset == address) return entry.r_addend;
    }
    return 0;
  }

  [[nodiscard]] std::vector<uint64_t> places_of(uint64_t value) const {
    std::vector<uint64_t> places;
    for (ByteReader reader(relocations_); !reader.at_end() && places.size() < kMaxCandidates;) {
      const auto entry = reader.read<Elf64_Rela>();
      if (static_cast<uint64_t>(entry.r_addend) == value) places.push_back(entry.r_offset);
    }
    for (const char* name : {".go.module", ".noptrdata"}) {
      const Section data = file_.section(name).value_or(Section{});
      for (ByteReader reader(data.bytes, raw(data.address));
           !reader.at_end() && places.size() < kMaxCandidates;) {
        if (read_word(reader, size_) == value) places.push_back(reader.address() - size_);
      }
    }
    return places;
  }

 private:
  const ElfFile& file_;
  size_t size_;
  Bytes relocations_;
};

// The magic number, two zeros, the size of an instruction and that of a pointer.
bool looks_like_header(uint64_t first_bytes) {
  const auto magic = static_cast<uint32_t>(first_bytes);
  const uint64_t rest = first_bytes >> 32;
  return (magic == kMagicOf118 || magic == kMagicOf120) &&
         (rest == 0x08010000 || rest == 0x08040000 || rest == 0x04010000);
}

std::optional<GoModule> read_module(const ElfFile& file, uint64_t header_address) {
  const Bytes bytes = file.bytes_at(ElfAddress{header_address});
  ByteReader header(bytes);
  GoModule module{.has_start_lines = header.read<uint32_t>() == kMagicOf120};
  header.take(2);
  module.instruction_size = header.byte();
  const size_t word = header.byte();
  const uint64_t count = read_word(header, word);
  header.take(2 * word);  // The number of files, and what was the start of the text until Go 1.26.

  const std::array tables{&module.names, &module.unit_files, &module.file_names, &module.value_tables,
                          &module.functions};
  std::array<uint64_t, tables.size() + 1> starts{};
  for (size_t i = 0; i < tables.size(); ++i) starts[i] = read_word(header, word);
  starts.back() = bytes.size();
  if (header.failed() || !std::ranges::is_sorted(starts)) return std::nullopt;
  for (size_t i = 0; i < tables.size(); ++i) *tables[i] = bytes.subspan(starts[i], starts[i + 1] - starts[i]);
  if (count >= std::min<uint64_t>(module.functions.size() / 8, UINT32_MAX)) return std::nullopt;
  module.function_count = static_cast<uint32_t>(count);

  const Pointers pointers(file, word);
  for (const uint64_t place : pointers.places_of(header_address)) {
    if (pointers.at(place + word) != header_address + starts[0]) continue;
    module.text = pointers.at(place + kTextWord * word);
    const auto field = [&](uint64_t number) { return pointers.at(place + number * word); };
    uint64_t data = field(module.has_start_lines ? kFunctionDataWordOf120 : kFunctionDataWordOf118);
    // From 1.26, which has this section, the data follows the functions. 1.27 moved the pointer to it and
    // kept the magic number. A later layout is left to DWARF.
    if (file.section(".go.module")) {
      const auto follows = [&](uint64_t address) {
        return address - (header_address + starts[4]) <= module.functions.size();
      };
      if (!follows(data)) data = field(kFunctionDataWordOf127);
      if (!follows(data)) continue;
    }
    module.function_data = file.bytes_at(ElfAddress{data});
    if (code_segment(file.segments(), ElfAddress{module.text}) != nullptr) return module;
  }
  return std::nullopt;
}

}  // namespace

std::optional<GoModule> find_go_module(const ElfFile& file) {
  if (!file.section(".noptrdata")) return std::nullopt;
  // An external linker merges the second into the third.
  for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
    const Section section = file.section(name).value_or(Section{});
    size_t tried = 0;
    for (size_t at = 0; at < section.bytes.size() && tried < kMaxCandidates; at += sizeof(uint32_t)) {
      if (!looks_like_header(ByteReader(section.bytes.subspan(at)).read<uint64_t>())) continue;
      if (std::optional<GoModule> module = read_module(file, raw(section.address) + at)) return module;
      ++tried;
    }
  }
  return std::nullopt;
}

}  // namespace wick
