#include "symbolizer/unwind/unwind_table.h"

#include <cstring>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/cfi_rules.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/go_rules.h"

namespace wick {

void UnwindTable::append(const wick_runtime_facts& facts) {
  layout.runtime = (words.size() / WICK_RULE_WORDS + 1) * WICK_RULE_WORDS;
  words.resize(layout.runtime + sizeof(facts) / sizeof(uint32_t));
  std::memcpy(&words[layout.runtime], &facts, sizeof(facts));
}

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
  return rules.to_table();
}

}  // namespace wick
