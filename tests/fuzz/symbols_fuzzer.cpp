// From an ELF file to names: its symbol tables, PLT, notes, debug links, compressed sections, MiniDebugInfo,
// Go's table and the index of a .dwp file. DWARF is left out, because libdw parses it and the worker's
// sandbox is what contains libdw.
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/dwarf_package.h"
#include "symbolizer/symbols/file_symbolizer.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

// Any word of the index may be a unit's id.
void find_units(const ElfFile& file) {
  const std::optional<DwarfSections> package = read_dwarf_sections(file, ".dwo");
  const Result<SectionContents> index = read_section(file, ".debug_cu_index");
  if (!package || !index) return;
  for (ByteReader ids(index->bytes); !ids.at_end() && ids.position() < 512;) {
    const std::optional<DwarfSections> unit = unit_in_package(*package, index->bytes, ids.read<uint64_t>());
    for (size_t i = 0; unit && i < unit->size(); ++i) {
      const Bytes part = (*unit)[i].bytes;
      const Bytes whole = (*package)[i].bytes;
      WICK_REQUIRE(part.empty() || (part.data() >= whole.data() && &part.back() <= &whole.back()));
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  // As if it came out of MiniDebugInfo, whose compression few mutations get past.
  if (const Result<ElfFile> image = ElfFile::from_image({input.begin(), input.end()})) SymbolTable{*image};
  Result<ElfFile> elf = ElfFile::open(memory_file(input).value());
  if (!elf) return;
  WICK_REQUIRE(elf->build_id().find_first_not_of("0123456789abcdef") == std::string::npos);
  DwarfImage::open(*elf);
  find_units(*elf);

  // The file stands in for any debug file that it names.
  const OpenDebugPath open = [input](const DebugPath& wanted) {
    WICK_REQUIRE(wanted.path.starts_with('/'));
    return memory_file(input).value();
  };
  find_shared_debug_file(*elf, {.path = "/bin/app"}, open);
  FileSymbolizer file(std::move(*elf), "/bin/app", open, SymbolDetail::kSymbolTablesOnly);
  FileSymbolizer alone(ElfFile::open(memory_file(input).value()).value(), "/bin/app", open,
                       SymbolDetail::kSymbolTablesOnly, true);
  for (const Segment& segment : alone.file().linked_code())
    alone.symbolize(FileOffset{raw(segment.offset) + segment.size / 2});

  const Segment* code = nullptr;
  for (const Segment& segment : file.file().segments()) {
    WICK_REQUIRE(raw(segment.offset) + segment.size <= input.size());
    if (segment.executable) code = &segment;
  }
  if (code == nullptr) return;
  for (uint64_t at = 0; at < code->size; at += 1 + code->size / 64) {
    for (const SourceFrame& frame : file.symbolize(FileOffset{raw(code->offset) + at}).frames) {
      WICK_REQUIRE(!frame.function.empty());
      WICK_REQUIRE(frame.function.size() <= kMaxNameBytes && frame.system_name.size() <= kMaxNameBytes);
    }
  }
}

}  // namespace wick::test
