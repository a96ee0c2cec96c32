// An interpreter's memory, from the search for a thread to its functions' names. The first byte picks the
// interpreter. The rest is both a description and, repeated, all of the process's memory.
#include <cstring>

#include "base/text.h"
#include "bpf/runtimes/interpreter/interface.h"
#include "runtimes/code.h"
#include "runtimes/runtime.h"
#include "runtimes/thread_reader.h"
#include "symbolizer/elf/elf_file.h"
#include "tests/fuzz/fuzz.h"

namespace {

std::string_view made_up_memory;

}  // namespace

// It takes the place of the library's.
int wick_read_memory(const wick_process_memory* /*memory*/, void* to, __u32 size, __u64 from) {
  std::memset(to, 0, size);
  if (from < 4096 || made_up_memory.empty()) return 0;
  made_up_memory.copy(static_cast<char*>(to), size, from % 4096 % made_up_memory.size());
  return 1;
}

namespace wick::test {
namespace {

std::vector<wick_runtime_facts> debians_interpreters() {
  std::vector<wick_runtime_facts> all;
  for (const char* path : {"/usr/bin/python3", "/usr/bin/php", "/usr/bin/perl", WICK_LIBRUBY}) {
    const auto facts = runtime_parsers().detect(ElfFile::open(open_file(path).value()).value());
    WICK_REQUIRE(facts && facts->unknown_version == 0);
    all.push_back(*facts);
  }
  return all;
}

void check(const std::vector<SourceFrame>& frames) {
  for (const SourceFrame& frame : frames) {
    WICK_REQUIRE(!frame.function.empty() && frame.line <= INT32_MAX && frame.start_line <= INT32_MAX);
    WICK_REQUIRE(printable(frame.function) == frame.function && printable(frame.file) == frame.file);
  }
}

// Few inputs pass for a thread's state, so this begins in the middle of a walk, with any state.
void step_from_anywhere(const wick_runtime_facts& facts) {
  const Runtime& runtime = *runtime_of_kind(facts.kind);
  const auto w = std::make_unique<wick_walker>();
  std::memcpy(w->script.facts, facts.own, sizeof(w->script.facts));
  made_up_memory.copy(reinterpret_cast<char*>(w->script.own), sizeof(w->script.own));
  for (int step = 0; step < 8 && runtime.step_script(w.get()) != WICK_SCRIPT_END; ++step) {
    wick_code_record& record = w->script.record;
    record.size = 0;
    w->script.hash = 1;
    if (runtime.describe(w.get()) == 0) continue;
    WICK_REQUIRE(record.size <= sizeof(record.description));
    check(runtime.name({record.description, record.size}, {}, w->script.position & WICK_LAST_POSITION));
  }
}

}  // namespace

void fuzz(std::string_view input) {
  static const std::vector<wick_runtime_facts> interpreters = debians_interpreters();
  if (input.empty()) return;
  const wick_runtime_facts& facts = interpreters[static_cast<uint8_t>(input[0]) % interpreters.size()];
  made_up_memory = input.substr(1);
  const Bytes description(reinterpret_cast<const uint8_t*>(made_up_memory.data()), made_up_memory.size());
  for (const uint32_t position : {0U, 7U, 300U, WICK_LAST_POSITION})
    check(runtime_of_kind(facts.kind)->name(description, {}, position));

  step_from_anywhere(facts);

  constexpr uint64_t kSomewhere = 1 << 20;
  ThreadReader reader({facts, kSomewhere}, {{.thread_pointer = kSomewhere, .stack_pointer = kSomewhere}});
  reader.read();
  if (const wick_runtime_stack* stack = reader.stack(0))
    WICK_REQUIRE(stack->groups <= stack->count && stack->count <= WICK_MAX_RUNTIME_WORDS);
  for (const wick_code_record* record : reader.records()) {
    WICK_REQUIRE(record->size <= sizeof(record->description));
    check(Code(*record).name(record->id + 1));
  }
}

}  // namespace wick::test
