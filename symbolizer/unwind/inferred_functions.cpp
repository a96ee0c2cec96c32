#include "symbolizer/unwind/inferred_functions.h"

#include <algorithm>

#include "symbolizer/unwind/cfi_rules.h"
#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/go_rules.h"
#include "symbolizer/unwind/unwind_limits.h"

namespace wick {

std::vector<CodeRange> infer_functions(const ElfFile& file) {
  const Architecture& architecture = kThisArchitecture;
  if (architecture.infer_entries == nullptr || file.machine() != architecture.elf_machine) return {};
  Result<RuleMap> rules = read_cfi_rules(find_eh_frame(file), file.code_segments());
  if (!rules) return {};
  rules->fill(read_go_rules(file, architecture));
  const CodeLayout layout = find_code_layout(file, *rules);
  const std::vector<uint32_t> entries = architecture.infer_entries(file.bytes(), layout, *rules);

  std::vector<CodeRange> functions;
  for (const CodeRange section : layout.sections) {
    for (const CodeRange gap : rules->gaps(section)) {
      // The start-up files before a longer gap say nothing about the rest of it.
      if (gap.size() > unwind_limits::kGapBytes) continue;
      const auto end = std::ranges::lower_bound(entries, gap.end);
      for (auto entry = std::ranges::lower_bound(entries, gap.begin); entry < end; ++entry)
        functions.push_back({*entry, entry + 1 < end ? entry[1] : gap.end});
    }
  }
  return functions;
}

}  // namespace wick
