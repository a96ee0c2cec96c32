// From an ELF file to its unwind table, which the daemon must accept and the frame step must be able to use.
// Each runtime's detection sees the file too.
#include <algorithm>
#include <cstring>

#include "bpf/unwind/step.h"
#include "runtimes/runtime.h"
#include "symbolizer/elf/elf_file.h"
#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/unwind_table.h"
#include "symbolizer/worker/messages.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

void step_with(const wick_rule& rule) {
  static const std::vector<uint8_t> page(WICK_PAGE_SIZE, 0x10);
  const wick_stack_memory memory{.start = WICK_PAGE_SIZE, .present = 1, .bytes = page.data()};
  for (const bool is_32_bit : {false, true}) {
    wick_walk walk{.known = 0xffff, .is_32_bit = is_32_bit};
    std::ranges::fill(walk.registers, memory.start + WICK_PAGE_SIZE / 2);
    wick_step(&walk, &memory, &rule);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const Result<ElfFile> file = ElfFile::open(memory_file(input).value());
  if (!file) return;
  Result<UnwindTable> table = compile_unwind_table(*file);
  if (!table) {
    // This machine's step cannot use its rules.
    std::ignore = compile_unwind_table_for(kArm64, *file);
    return;
  }
  if (const auto facts = runtime_parsers().detect(*file)) table->append(*facts);
  WICK_REQUIRE(decode_reply(encode(Reply{.table = *table})));
  const wick_table& layout = table->layout;
  WICK_REQUIRE(layout.first_bucket + layout.buckets <= (input.size() >> WICK_BUCKET_BITS) + 1);

  for (uint32_t position = 0; position < layout.index; position += WICK_RULE_WORDS) {
    wick_rule rule{};
    std::memcpy(&rule, &table->words[position], sizeof rule);
    WICK_REQUIRE(rule.kind <= WICK_RULE_UNSUPPORTED);
    WICK_REQUIRE(std::max({rule.cfa_register, rule.index_register, rule.ra_register}) < WICK_REGISTERS);
    step_with(rule);
  }
}

}  // namespace wick::test
