// The daemon's handle on an unprivileged process that parses other users' files for it.
//
// One thread uses a Worker, and its calls block, each for a limited time. The process starts at the first
// call, and again after it died, hung or ran out of memory. What it answers is checked like any other input.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "symbolizer/elf/segment.h"
#include "symbolizer/locate/code_file.h"
#include "symbolizer/probes/function_sites.h"
#include "symbolizer/symbols/source_frame.h"
#include "symbolizer/unwind/unwind_table.h"
#include "symbolizer/worker/code_facts.h"
#include "symbolizer/worker/shared_room.h"

namespace wick {

struct RuntimeParsers;

struct FileSymbols {
  std::string build_id;
  std::vector<Segment> segments;    // The executable ones.
  std::vector<Symbolized> symbols;  // One for each offset asked for.
  bool reduced = false;             // From symbol tables alone, so without lines and inlined calls.
};

struct WorkerOptions {
  std::string program = "/proc/self/exe";  // Its main() must begin with run_worker_if_asked().
  // As in Progress.
  std::chrono::milliseconds patience = std::chrono::seconds(2);
  std::chrono::milliseconds timeout = std::chrono::seconds(20);
  size_t memory_limit = size_t{2} << 30;    // Of heap. Past it, a call fails.
  size_t cache_limit = size_t{1} << 30;     // Between calls, parsed files are dropped until they fit in this.
  std::shared_ptr<SharedRoom> shared_room;  // If given, it lowers those two to what is left.
  std::string kernel_symbols = "/proc/kallsyms";
};

// For a command, whose user would rather wait: with room and time for the largest programs.
inline WorkerOptions options_for_binaries() {
  return {.patience = std::chrono::seconds(20),
          .timeout = std::chrono::minutes(5),
          .memory_limit = size_t{16} << 30,
          .cache_limit = size_t{16} << 30};
}

struct WorkerUsage {
  size_t memory_bytes = 0;
  uint64_t restarts = 0;     // Not those after evict().
  size_t reduced_files = 0;  // That get symbol tables only, or no names, for the time being.
  pid_t pid = 0;             // 0 while no process runs.
};

class Worker {
 public:
  explicit Worker(WorkerOptions options = {});
  ~Worker();

  Result<UnwindTable> unwind_table(const CodeFile& file, size_t byte_limit = SIZE_MAX);

  // A table with no more than the facts of the runtime that the file is, if any. That is much quicker.
  Result<UnwindTable> runtime_facts(const CodeFile& file);

  Result<FileSymbols> symbolize(const CodeFile& file, std::span<const FileOffset> offsets);

  // As Variables::find().
  Result<Symbolized> find_variable(const CodeFile& file, FileOffset offset);

  Result<std::vector<FunctionSites>> find_functions(const CodeFile& file, std::vector<std::string> names);

  // As in code_facts.h and debug_file.h.
  Result<ElfFacts> describe(const CodeFile& file, const std::string& kernel_release);
  Result<std::vector<DebugPath>> find_debug_files(const CodeFile& file);
  Result<std::vector<FunctionBounds>> find_bounds(const CodeFile& file, std::span<const uint64_t> addresses);
  Result<std::string> loaded_bytes(const CodeFile& file, uint64_t address, size_t size);

  // Addresses in a process, by a map of its generated code. EAGAIN is as in MapReader.
  Result<std::vector<Symbolized>> symbolize_jit(const CodeFile& map, std::span<const uint64_t> addresses);

  // The symbols are read again only in a new read_kernel_generation(), so those of BPF programs may be old.
  Result<std::vector<Symbolized>> symbolize_kernel(std::span<const uint64_t> addresses, uint64_t generation);
  [[nodiscard]] bool names_the_running_kernel() const;  // And not a recorded one.

  // Without DWARF, symbolize() gives no lines and no inlined calls.
  void use_dwarf(bool is_wanted);

  // Whether symbolize() would have to leave out this file's DWARF now.
  bool is_reduced(uint64_t file_id);

  // Whether the last call failed for the loss of a process, so that the same call may succeed later.
  [[nodiscard]] bool may_recover() const;

  // Makes the process close the file and drop what it parsed.
  void close(uint64_t file_id);
  // The same, and forgets what the file has done to earlier processes.
  void forget(uint64_t file_id);

  // These may be called from any thread. evict() ends the process, and with it all that it has parsed, unless
  // it is working. After cancel(), the running call and all later ones fail at once.
  [[nodiscard]] std::chrono::nanoseconds cpu_time() const;  // Earlier processes included.
  [[nodiscard]] WorkerUsage usage() const;
  void evict();
  void cancel();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// If this process was started as a worker, serves until the daemon goes away and returns the exit status.
std::optional<int> run_worker_if_asked(int argc, char** argv, const RuntimeParsers& runtimes);

}  // namespace wick
