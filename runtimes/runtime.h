// A runtime is a plug-in that gives a language its own frames. It defines `Runtime NAME_runtime()`, and has a
// line in list.cmake. No other folder names it. Members that it has no use for stay empty.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "symbolizer/worker/runtime_parsers.h"

namespace wick {

class GeneratedCode;
class ThreadReader;
struct OwnAllocator;
struct ProcessId;

struct Runtime {
  std::string_view module;  // Of its frames in a profile.

  // Whether a file with this name may be the runtime. It is then looked at before any walk has met it.
  bool (*is_named_like)(std::string_view file_name);

  // ---- For an interpreter, which keeps a stack of its own. bpf/runtimes/interface.bpf.h has the other side.

  // In the worker. It need not set the kind.
  std::optional<wick_runtime_facts> (*detect)(const ElfFile& file);
  // Takes the frames of waiting threads. It may neither allocate nor lock.
  void (*walk)(ThreadReader& reader);
  // The innermost inlined call first. The description's bytes come from the process, and may be anything.
  std::vector<SourceFrame> (*name)(std::span<const uint8_t> description, uint32_t position);
  std::string_view loss;  // Counts the stacks that lack its frames or their names.

  // ---- For generated code, whose frames are addresses on the native stack. The first runtime with these
  // serves all processes.

  std::shared_ptr<GeneratedCode> (*watch)(const ProcessId& process);
  std::unique_ptr<MapReader> (*make_map_reader)();  // In the worker.
  // What an address with this name in a map is called, without any text of the running program.
  std::optional<SourceFrame> (*parse_name)(std::string_view name);

  // ---- For reports and traces.

  // Patterns of function names. parked/frame_signs.h says what each kind means.
  std::string_view starting;
  std::string_view joining;
  std::string_view parking;
  std::string_view busy;
  const OwnAllocator* allocator;
};

// In the order of their frames' kinds.
std::span<const Runtime> runtimes();

// Null for native code.
const Runtime* runtime_of_module(std::string_view module);

// Null unless `kind` is that of an interpreter's frames.
const Runtime* interpreter_of(uint32_t kind);
bool is_named_like_interpreter(std::string_view path);

const Runtime& runtime_of_generated_code();

// For run_worker_if_asked().
RuntimeParsers runtime_parsers();

}  // namespace wick
