// Prints a worker's reply about the ELF file on standard input, as a seed for replies_fuzzer.
#include <unistd.h>

#include "symbolizer/symbols/file_symbolizer.h"
#include "symbolizer/worker/messages.h"

int main() {
  using namespace wick;
  FileSymbolizer file(ElfFile::open(Fd(STDIN_FILENO)).value(), "/bin/app",
                      [](const DebugPath&) { return Fd(); });
  Reply reply{.table = compile_unwind_table(file.file()).value(),
              .symbols = {.build_id = file.file().build_id(), .segments = file.file().segments()}};
  for (const Segment& segment : reply.symbols.segments) {
    reply.symbols.symbols.push_back(file.symbolize(FileOffset{raw(segment.offset) + segment.size / 2}));
  }
  // A package of split DWARF has no segments.
  const std::vector<uint64_t> addresses = {
      reply.symbols.symbols.empty() ? 0 : reply.symbols.symbols.back().address};
  reply.facts = describe_elf(file.file(), "");
  reply.debug_files = {{DebugPath::Base::kDebugFolder, "/bin/app.debug"}};
  reply.bounds = find_bounds(file, addresses);
  reply.bytes = loaded_bytes(file.file(), ElfAddress{addresses[0]}, 16);
  return write_all(STDOUT_FILENO, encode(reply)) ? 0 : 1;
}
