// From offsets in one ELF file to frames.
//
// The outermost frame is named by the symbol table wherever that covers the address, so a function has the
// same name with and without debug information. DWARF adds files, lines and inlined calls. Go's own
// table comes before both. A function that nothing names gets a made-up name, if .eh_frame says where it
// starts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/go/go_module.h"
#include "symbolizer/locate/debug_file.h"
#include "symbolizer/symbols/frame_ranges.h"
#include "symbolizer/symbols/plt.h"
#include "symbolizer/symbols/source_frame.h"
#include "symbolizer/symbols/symbol_table.h"

namespace wick {

class DwarfIndex;

// For one address. Of a deeper chain of inlined calls, the middle is left out.
constexpr size_t kMaxFramesPerAddress = 128;

enum class SymbolDetail : uint8_t { kFull, kSymbolTablesOnly };

class FileSymbolizer {
 public:
  // `path` is where the process sees the file. `open` is kept, and called when an address first needs a debug
  // file. With `is_debug_file`, `file` is only the debug file of that one, and offsets are those of its
  // linked_code().
  FileSymbolizer(ElfFile file, const std::string& path, const OpenDebugPath& open,
                 SymbolDetail detail = SymbolDetail::kFull, bool is_debug_file = false);
  ~FileSymbolizer();

  [[nodiscard]] const ElfFile& file() const { return file_; }

  // An offset outside the executable segments comes back as it is, without frames.
  Symbolized symbolize(FileOffset offset);

  // As Variables::find().
  Symbolized find_variable(FileOffset offset);

  // Takes the files' pages out of this process's resident memory. They stay in the page cache.
  void release_pages() const;

  [[nodiscard]] const SymbolTable& symbols() const { return symbols_; }

  // Where the function at an address lies by Go's table or by .eh_frame, which stripping leaves.
  std::optional<FrameRange> range_without_symbol(ElfAddress address);

 private:
  void open_dwarf();
  std::vector<SourceFrame> named_frames_at(ElfAddress address);
  std::vector<SourceFrame> nameless_frames_at(const Segment& segment, ElfAddress address);

  ElfFile file_;
  std::string path_;
  OpenDebugPath open_;
  bool is_debug_file_;  // Then there is no code, and so no PLT, no Go table and no .eh_frame.
  std::vector<Segment> code_;
  std::optional<DebugFile> debug_file_;
  std::optional<DebugFile> shared_debug_file_;
  std::optional<ElfFile> mini_debug_info_;
  SymbolTable symbols_;
  PltStubs stubs_{file_, symbols_};
  std::optional<GoModule> go_;
  bool dwarf_is_unopened_;
  std::unique_ptr<DwarfIndex> dwarf_;
  std::optional<FrameRanges> frame_ranges_;
  std::optional<Variables> variables_;
};

}  // namespace wick
