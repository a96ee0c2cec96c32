// An ELF file opened with libelf. Any user can write such a file, so wickd uses this class only in its
// worker.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/elf/segment.h"

struct Elf;

namespace wick {

struct Section {
  ElfAddress address{};
  std::span<const uint8_t> bytes;  // As in the file, so perhaps compressed.
  bool compressed = false;
  size_t number = 0;
};

class ElfFile {
 public:
  static Result<ElfFile> open(Fd fd);
  static Result<ElfFile> from_image(std::vector<char> image);

  [[nodiscard]] Elf* handle() const { return elf_.get(); }
  [[nodiscard]] std::span<const uint8_t> bytes() const { return bytes_; }

  // Takes the file's pages out of this process's resident memory. They stay in the page cache.
  void release_pages() const;

  // The PT_LOAD segments, cut to the size of the file.
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] std::vector<Segment> code_segments() const;  // The executable ones.

  // The executable segments as they are linked, which a debug file still knows without their bytes. It has
  // lost their offsets, so here each offset equals its address.
  [[nodiscard]] std::vector<Segment> linked_code() const;

  // The file's bytes from `address` to the end of its segment. Empty if no segment holds it.
  [[nodiscard]] std::span<const uint8_t> bytes_at(ElfAddress address) const;

  // Nothing if the section is missing, has no bytes in the file or claims bytes beyond it.
  [[nodiscard]] std::optional<Section> section(std::string_view name) const;

  [[nodiscard]] bool has_dwarf() const { return section(".debug_info") || section(".zdebug_info"); }

  // Such as EM_X86_64. 0 unless the file is 64-bit and little-endian.
  [[nodiscard]] uint16_t machine() const;
  [[nodiscard]] bool is_i386() const;

  // In lower-case hexadecimal. Empty if the file has none.
  [[nodiscard]] std::string build_id() const;

 private:
  struct Close {
    void operator()(Elf* elf) const;
  };

  ElfFile() = default;
  Result<> read_headers();

  Fd fd_;
  std::vector<char> image_;  // In place of fd_.
  std::unique_ptr<Elf, Close> elf_;
  std::span<const uint8_t> bytes_;
  std::vector<Segment> segments_;
};

}  // namespace wick
