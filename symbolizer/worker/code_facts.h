// What showing a function's code needs of an ELF file, beside its frames. The worker finds it out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/symbols/range_index.h"

namespace wick {

class FileSymbolizer;

constexpr size_t kMaxNamesakes = 1024;

struct ElfFacts {
  std::string build_id;
  std::vector<Segment> segments;  // The executable ones.
  uint32_t machine = 0;           // As ElfFile::machine().
  bool has_code = false;          // Not so a debug file.
  uint64_t text_address = 0;
  bool is_of_release = false;  // Whether it is a vmlinux of the release that was asked about.
};

struct FunctionBounds {
  NumberedRange range;  // Empty if the address is in no known function.
  std::string symbol;   // Without ".cold". Empty in a stripped file.
  // If the compiler has split a function of this name: all symbols NAME, and all NAME.cold. Several source
  // files may each have one.
  std::vector<NumberedRange> hot;
  std::vector<NumberedRange> cold;
};

ElfFacts describe_elf(const ElfFile& file, const std::string& kernel_release);

// By the symbol table, or else by the records for unwinding, which stripping leaves.
std::vector<FunctionBounds> find_bounds(FileSymbolizer& file, std::span<const uint64_t> addresses);

// Up to the end of the segment. A pointer that the loader fills in has the value that it gets if the file is
// not moved.
std::string loaded_bytes(const ElfFile& file, ElfAddress address, size_t size);

// `ranges` are sorted by start.
std::optional<NumberedRange> range_at(const std::vector<NumberedRange>& ranges, uint64_t address);

}  // namespace wick
