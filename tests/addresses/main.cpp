// Usage: name_addresses FILE <ADDRESSES
//
// Prints the frames of each hexadecimal ELF address as llvm-symbolizer does: the function's name in the file
// and FILE:LINE for each frame, then an empty line.
#include <fmt/core.h>

#include <iostream>

#include "symbolizer/symbols/file_symbolizer.h"

int main(int argc, char** argv) {
  using namespace wick;
  Result<ElfFile> file =
      argc == 2 ? open_file(argv[1]).and_then(ElfFile::open) : fail("usage: name_addresses FILE <ADDRESSES");
  if (!file) {
    std::cerr << file.error().text() << "\n";
    return 1;
  }
  FileSymbolizer symbolizer(std::move(*file), argv[1], [](const DebugPath& wanted) {
    const std::string base = wanted.base == DebugPath::Base::kDebugFolder ? "/usr/lib/debug" : "";
    return open_file(base + wanted.path).value_or(Fd());
  });
  for (uint64_t address = 0; std::cin >> std::hex >> address; fmt::print("\n")) {
    const Segment* segment = code_segment(symbolizer.file().segments(), ElfAddress{address});
    if (segment == nullptr) continue;
    for (const SourceFrame& frame : symbolizer.symbolize(segment->to_offset(ElfAddress{address})).frames) {
      if (!frame.is_made_up()) fmt::print("{}\n{}:{}\n", frame.system_name, frame.file, frame.line);
    }
  }
  return 0;
}
