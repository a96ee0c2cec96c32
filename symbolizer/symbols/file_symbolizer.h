// From offsets in one ELF file to frames.
//
// The outermost frame is named by the symbol table wherever that covers the address, so a function has the
// same name with and without debug information. DWARF adds files, lines and inlined calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/symbols/debug_file.h"
#include "symbolizer/symbols/source_frame.h"
#include "symbolizer/symbols/symbol_table.h"

namespace wick {

class DwarfIndex;

// For one address. Of a deeper chain of inlined calls, the middle is left out.
constexpr size_t kMaxFramesPerAddress = 128;

enum class SymbolDetail : uint8_t { kFull, kSymbolTablesOnly };

class FileSymbolizer {
 public:
  // `path` is where the process sees the file. `open` is not used after the constructor returns.
  FileSymbolizer(ElfFile file, const std::string& path, const OpenDebugPath& open,
                 SymbolDetail detail = SymbolDetail::kFull);
  FileSymbolizer(const FileSymbolizer&) = delete;
  FileSymbolizer& operator=(const FileSymbolizer&) = delete;
  ~FileSymbolizer();

  [[nodiscard]] const ElfFile& file() const { return file_; }

  // An offset outside the executable segments comes back as it is, without frames.
  Symbolized symbolize(FileOffset offset);

  // Takes the files' pages out of this process's resident memory. They stay in the page cache.
  void release_pages() const;

  [[nodiscard]] const SymbolTable& symbols() const { return symbols_; }

 private:
  ElfFile file_;
  std::optional<DebugFile> debug_file_;
  std::optional<DebugFile> shared_debug_file_;
  SymbolTable symbols_;
  std::unique_ptr<DwarfIndex> dwarf_;
};

}  // namespace wick
