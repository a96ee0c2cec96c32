// Interpreters that have no walk. They are recognised so that reports can say why scripts have no frames.
#include "runtimes/runtime.h"

#include <array>

#include "runtimes/detection.h"

namespace wick {
namespace {

struct Interpreter {
  const char* name;
  const char* function;  // That it exports.
  size_t largest_code = SIZE_MAX;
};

// Programs such as Redis have Lua built in, and most of their stacks lack nothing.
constexpr size_t kLuaAlone = 800 << 10;

constexpr auto kInterpreters = std::to_array<Interpreter>({
    {"LuaJIT", "luaJIT_setmode", kLuaAlone},
    {"Lua", "lua_newstate", kLuaAlone},
    {"PyPy", "pypy_main_startup"},
    {"R", "Rf_applyClosure"},
    {"Tcl", "Tcl_EvalObjEx"},
});

wick_verdict detect(wick_detection* d) {
  size_t code = 0;
  for (const Segment& segment : d->file.code_segments()) code += segment.size;
  for (const Interpreter& interpreter : kInterpreters) {
    if (code <= interpreter.largest_code && wick_find_evaluator(d, interpreter.function) != 0)
      return wick_refuse_version(d, &interpreter - kInterpreters.data());
  }
  return WICK_OTHER_FILE;
}

}  // namespace

Runtime other_interpreters_runtime() {
  return {.module = "[other interpreters]",
          .detect = detect_interpreter<detect>,
          .name_version = [](uint32_t version) -> std::string {
            return kInterpreters[(version & 0xff) % kInterpreters.size()].name;
          }};
}

}  // namespace wick
