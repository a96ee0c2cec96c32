#include "tests/runtimes/waiting_process.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <ranges>
#include <sstream>

#include "daemon/stacks/stack_copy.h"
#include "runtimes/code.h"
#include "runtimes/runtime.h"
#include "runtimes/thread_reader.h"
#include "symbolizer/symbols/file_symbolizer.h"
#include "symbolizer/unwind/unwind_table.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

// Nothing unless all are in system calls.
std::vector<wick_wait_record> waits_of(pid_t pid) {
  std::vector<wick_wait_record> waits;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
    std::ifstream call(task.path() / "syscall");
    const std::vector<std::string> words(std::istream_iterator<std::string>{call}, {});
    if (words.size() != 9) return {};
    wick_wait_record& wait = waits.emplace_back();
    wait.tid = std::stoi(task.path().filename());
    wait.walk.first_sp = wait.walk.registers[WICK_SP] = std::stoull(words[7], nullptr, 16);
    wait.walk.pc = std::stoull(words[8], nullptr, 16);
    wait.walk.known = WICK_BIT(WICK_SP);
    wait.stack_top = wait.walk.first_sp + (128 << 10);
  }
  return waits;
}

// glibc keeps each thread's list of robust mutexes at the same distance from it.
uint64_t thread_pointer_of(pid_t thread) {
  const auto list_of = [](pid_t tid) {
    uint64_t list = 0;
    size_t size = 0;
    EXPECT_EQ(::syscall(SYS_get_robust_list, tid, &list, &size), 0);
    return list;
  };
  return list_of(thread) - list_of(0) + reinterpret_cast<uint64_t>(__builtin_thread_pointer());
}

// A process's files of code. A file's id is 1 more than its place.
struct Files {
  explicit Files(pid_t pid) {
    std::ifstream maps("/proc/" + std::to_string(pid) + "/maps");
    for (std::string line; std::getline(maps, line);) {
      wick_mapping mapping{.file = static_cast<__u32>(entries.size() + 1)};
      char dash = 0;
      std::string rights;
      std::istringstream(line) >> std::hex >> mapping.start >> dash >> mapping.end >> rights >>
          mapping.offset;
      if (rights != "r-xp" || line.find('/') == std::string::npos) continue;
      mappings.push_back(mapping);
      entries.push_back({.id = mapping.file});
      const std::string path = line.substr(line.find('/'));
      const ElfFile& file = symbols
                                .emplace_back(ElfFile::open(open_file(path).value()).value(), path,
                                              no_debug_file, SymbolDetail::kSymbolTablesOnly)
                                .file();
      if (const auto facts = runtime_parsers().detect(file))
        runtime = {*facts, wick_runtime_base(&*facts, &mapping), mapping.file, mapping};
    }
  }

  // Compiles the tables that walks have asked for.
  void compile() {
    for (const uint32_t id : std::exchange(wanted, {})) {
      const ElfFile& file = symbols[id - 1].file();
      UnwindTable table = compile_unwind_table(file).value();
      if (const auto facts = runtime_parsers().detect(file)) table.append(*facts);
      table.layout.start = pool.size();
      entries[id - 1] = {.id = id, .state = WICK_TABLE_READY, .table = table.layout};
      pool.insert(pool.end(), table.words.begin(), table.words.end());
    }
  }

  wick_file table_of(uint32_t id) {
    if (entries[id - 1].state == WICK_TABLE_MISSING) wanted.push_back(id);
    return entries[id - 1];
  }

  const OpenDebugPath no_debug_file = [](const DebugPath&) { return Fd(); };
  std::vector<wick_mapping> mappings;
  std::vector<wick_file> entries;
  std::deque<FileSymbolizer> symbols;
  std::vector<uint32_t> wanted;
  std::vector<uint32_t> pool;
  MappedRuntime runtime;
};

std::string name_of(uint64_t frame, Files& files, const ThreadReader& reader) {
  if ((frame & WICK_FRAME_IN_FILE) != 0) {
    const Symbolized named =
        files.symbols[(frame >> 32 & WICK_FILE_ID_MASK) - 1].symbolize(FileOffset{frame & UINT32_MAX});
    return named.frames.empty() ? "?" : named.frames.back().function;
  }
  for (const wick_code_record* code : reader.records()) {
    if (code->id != code_of(frame)) continue;
    const SourceFrame source = Code(*code).name(frame).at(0);
    return source.function + ":" + std::to_string(source.line);
  }
  return "?";
}

}  // namespace

WaitingProcess::WaitingProcess(const std::vector<std::string>& command) : process_(command) {
  // A thread may still be in the call that prints, or be about to wake, so the waits must also be the same
  // twice.
  std::vector<uint64_t> before;
  EXPECT_TRUE(eventually([&] {
    if (!process_.out().ends_with('\n')) return false;
    std::vector<uint64_t> places;
    for (const wick_wait_record& wait : waits_of(pid())) places.push_back(wait.walk.pc ^ wait.walk.first_sp);
    return std::exchange(before, places) == places && !places.empty();
  })) << process_.err();
}

std::vector<NamedStack> WaitingProcess::stacks() const {
  Files files(pid());
  const std::vector<wick_wait_record> waits = waits_of(pid());
  std::vector<WaitingThread> threads;
  for (const wick_wait_record& wait : waits) {
    const auto tid = static_cast<pid_t>(wait.tid);
    threads.push_back({tid, thread_pointer_of(tid), wait.walk.first_sp});
  }
  ThreadReader reader(files.runtime, threads);
  reader.read();

  std::vector<NamedStack> stacks(waits.size());
  for (size_t i = 0; i < waits.size(); ++i) {
    StackCopy copy(waits[i], sort_mappings(files.mappings));
    copy.read_from(threads[i].tid);
    if (const wick_runtime_stack* taken = reader.stack(i)) copy.set_runtime_stack(*taken);
    std::vector<uint64_t> frames;
    while (stacks[i].end == WICK_END_NOT_YET) {
      files.compile();
      stacks[i].end = copy.resume(
          frames, {files.pool.data(), files.pool.size()}, [&](uint32_t id) { return files.table_of(id); },
          true);
    }
    for (const uint64_t frame : std::views::reverse(frames)) {
      const std::string name = name_of(frame, files, reader) + ";";
      stacks[i].all += name;
      if (wick_kind_of_frame(frame) >= WICK_FIRST_RUNTIME) stacks[i].interpreted += name;
    }
  }
  return stacks;
}

}  // namespace wick::test
