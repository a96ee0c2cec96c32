#include "symbolizer/unwind/unwind_table.h"

#include <algorithm>
#include <iterator>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/cfi_rules.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/elf_layout.h"

namespace wick {

Result<UnwindTable> compile_unwind_table(const ElfFile& file) {
  return compile_unwind_table_for(kThisArchitecture, file);
}

Result<UnwindTable> compile_unwind_table_for(const Architecture& architecture, const ElfFile& file) {
  if (!is_for_machine(file, architecture.elf_machine)) return RuleMap().to_table();
  std::vector<Segment> code;
  std::ranges::copy_if(file.segments(), std::back_inserter(code), &Segment::executable);
  RuleMap rules = WICK_TRY(read_cfi_rules(find_eh_frame(file), code, architecture));
  architecture.infer_rules(file.bytes(), find_code_layout(file, rules), rules);
  if (rules.overflowed()) return fail("the unwind table has too many rows");
  return rules.to_table();
}

}  // namespace wick
