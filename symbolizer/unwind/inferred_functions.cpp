#include "symbolizer/unwind/inferred_functions.h"

#include "symbolizer/unwind/cfi_rules.h"
#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/go_rules.h"

namespace wick {

std::vector<CodeRange> infer_functions(const ElfFile& file) {
  const Architecture& architecture = kThisArchitecture;
  if (architecture.infer_functions == nullptr || file.machine() != architecture.elf_machine) return {};
  Result<RuleMap> rules = read_cfi_rules(find_eh_frame(file), file.code_segments());
  if (!rules) return {};
  rules->fill(read_go_rules(file, architecture));
  return architecture.infer_functions(file.bytes(), find_code_layout(file, *rules), *rules);
}

}  // namespace wick
