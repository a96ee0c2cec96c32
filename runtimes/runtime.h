// A runtime is a plug-in that gives a language its own frames. It defines `Runtime NAME_runtime()`, and has a
// line in list.cmake. No other folder names it. Members that it has no use for stay empty.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "symbolizer/elf/byte_reader.h"
#include "symbolizer/worker/runtime_parsers.h"

struct wick_walker;

namespace wick {

class GeneratedCode;
struct OwnAllocator;
struct ProcessId;
struct WaitingThread;

struct Runtime {
  std::string_view module;  // Of its frames in a profile.

  // Whether a file with this name may be the runtime. It is then looked at before any walk has met it.
  bool (*is_named_like)(std::string_view file_name);

  // In the worker. It need not set the kind.
  std::optional<wick_runtime_facts> (*detect)(const ElfFile& file);
  // The innermost inlined call first. `more` is from read_more. All bytes come from the process, and may be
  // anything.
  std::vector<SourceFrame> (*name)(Bytes description, Bytes more, uint32_t position);
  std::string_view loss;  // Counts the stacks that lack its frames or their names.

  // ---- For an interpreter, which keeps a stack of its own. They may neither allocate nor lock.

  // As in bpf/runtimes/interpreter/interface.h.
  int (*begin_script)(wick_walker* w);
  int (*step_script)(wick_walker* w);
  int (*describe)(wick_walker* w);
  // Sets the hints of all waiting threads at once, where each would otherwise search the same list.
  void (*find_threads)(wick_walker* w, std::span<WaitingThread> threads);

  // ---- For an engine, whose frames are on the native stack. The first three may neither allocate nor lock.

  // As in bpf/runtimes/engine/interface.h.
  int (*prepare)(wick_walker* w, const wick_runtime_facts* facts, __u64 base);
  int (*step)(wick_walker* w);
  // Reads what a description leaves to the daemon. Returns how much of `room` that has filled, or 0.
  size_t (*read_more)(Bytes description, const wick_process_memory& memory, std::span<uint8_t> room);

  // ---- For either.

  // From wick_runtime_facts::unknown_version, such as "V8 12.9".
  std::string (*name_version)(uint32_t version);

  // ---- For generated code that no engine claims. The first runtime with these serves all processes.

  std::shared_ptr<GeneratedCode> (*watch)(const ProcessId& process);
  std::unique_ptr<MapReader> (*make_map_reader)();  // In the worker.
  // What an address with this name in a map is called, without any text of the running program.
  std::optional<SourceFrame> (*parse_name)(std::string_view name);

  // ---- For reports and traces.

  // Patterns of function names. parked/frame_signs.h says what each kind means.
  std::string_view starting;
  std::string_view joining;
  std::string_view parking;
  std::string_view sleeping;
  std::string_view idle;
  std::string_view busy;
  // A pattern of the names of files that run a script only to answer a request.
  std::string_view servers;
  // Patterns that are searched for in its frames' files: those of its own library, and of installed packages.
  // A package may lie inside the library.
  std::string_view standard_files;
  std::string_view package_files;
  const OwnAllocator* allocator;
};

// In the order of their frames' kinds.
std::span<const Runtime> runtimes();

// Null for native code.
const Runtime* runtime_of_module(std::string_view module);

// Null unless `kind` is that of an interpreter's or an engine's frames.
const Runtime* runtime_of_kind(uint32_t kind);
bool is_engine(uint32_t kind);

// Null unless the file may be an interpreter or an engine.
const Runtime* runtime_named_like(std::string_view path);

// Empty unless these are the facts of a version that cannot be walked.
std::string unknown_version_in(const wick_runtime_facts* facts);

const Runtime& runtime_of_generated_code();

// For run_worker_if_asked().
RuntimeParsers runtime_parsers();

}  // namespace wick
