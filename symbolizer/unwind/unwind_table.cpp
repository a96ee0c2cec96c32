#include "symbolizer/unwind/unwind_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/runtimes/python_layout.h"
#include "symbolizer/unwind/cfi_rules.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/go_rules.h"

namespace wick {
namespace {

UnwindTable with_python_layout(UnwindTable table, const ElfFile& file) {
  if (const std::optional<wick_python_layout> layout = find_python_layout(file)) {
    table.layout.python = table.words.size();
    std::ranges::copy(std::bit_cast<std::array<uint32_t, WICK_PYTHON_LAYOUT_WORDS>>(*layout),
                      std::back_inserter(table.words));
  }
  return table;
}

}  // namespace

Result<UnwindTable> compile_unwind_table(const ElfFile& file) {
  return compile_unwind_table_for(kThisArchitecture, file);
}

Result<UnwindTable> compile_unwind_table_for(const Architecture& architecture, const ElfFile& file) {
  if (file.machine() != architecture.elf_machine) return RuleMap().to_table();
  const std::vector<Segment> code = file.code_segments();
  EhFrame eh_frame = find_eh_frame(file);
  eh_frame.entry = entry_of(file);
  RuleMap rules = WICK_TRY(read_cfi_rules(eh_frame, code, architecture));
  rules.fill(read_go_rules(file, architecture));
  rules.fill(read_debug_frame_rules(file, code, architecture));
  architecture.infer_rules(file.bytes(), find_code_layout(file, rules), rules);
  if (rules.overflowed()) return fail("the unwind table has too many rows");
  return with_python_layout(rules.to_table(), file);
}

}  // namespace wick
