#include "symbolizer/unwind/unwind_table.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/cfi_rules.h"
#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/elf_layout.h"
#include "symbolizer/unwind/go_rules.h"

namespace wick {
namespace {

Result<RuleMap> read_rules(const Architecture& architecture, const ElfFile& file) {
  const std::vector<Segment> code = file.code_segments();
  RuleMap rules = WICK_TRY(read_cfi_rules(find_eh_frame(file), code, architecture));
  if (architecture.go_rules != nullptr) rules.fill(read_go_rules(file, architecture));
  rules.fill(read_debug_frame_rules(file, code, architecture));
  if (architecture.infer_rules != nullptr)
    architecture.infer_rules(file.bytes(), find_code_layout(file, rules), rules);
  return rules;
}

// One offset must fit all of the code. A packed program, which has neither sections nor CFI, replaces its
// code with another.
uint32_t first_code_page(const ElfFile& file) {
  const std::vector<Segment> code = file.code_segments();
  if (code.empty() || !(file.section(".text") || program_header(file, PT_GNU_EH_FRAME)))
    return WICK_IMMOVABLE;
  const Segment& first = *std::ranges::min_element(code, {}, &Segment::address);
  const auto is_in_line = [&](const Segment& other) {
    return first.to_offset(other.address) == other.offset;
  };
  const auto page_size = static_cast<uint32_t>(::getpagesize());
  return std::ranges::all_of(code, is_in_line) ? raw(first.offset) / page_size * page_size : WICK_IMMOVABLE;
}

}  // namespace

void UnwindTable::append(const wick_runtime_facts& facts) {
  layout.runtime = (words.size() / WICK_RULE_WORDS + 1) * WICK_RULE_WORDS;
  words.resize(layout.runtime + sizeof(facts) / sizeof(uint32_t));
  std::memcpy(&words[layout.runtime], &facts, sizeof(facts));
}

Result<UnwindTable> compile_unwind_table(const ElfFile& file) {
#ifdef __x86_64__
  if (file.is_i386()) return compile_unwind_table_for(kI386, file);
#endif
  return compile_unwind_table_for(kThisArchitecture, file);
}

Result<UnwindTable> compile_unwind_table_for(const Architecture& architecture, const ElfFile& file) {
  const bool fits = (file.is_i386() ? EM_386 : file.machine()) == architecture.elf_machine &&
                    file.is_i386() == (architecture.word_size == 4);
  const RuleMap rules = fits ? WICK_TRY(read_rules(architecture, file)) : RuleMap();
  if (rules.overflowed()) return fail("the unwind table has too many rows");
  UnwindTable table = rules.to_table();
  table.layout.first_code_page = first_code_page(file);
  return table;
}

}  // namespace wick
