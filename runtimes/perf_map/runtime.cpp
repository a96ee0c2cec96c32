// Generated code of any runtime that lists it in a perf map or a jitdump. Its frames are left by the frame
// pointer, as those of all code without a table are.
#include "runtimes/runtime.h"

#include "runtimes/perf_map/jit_process.h"
#include "runtimes/perf_map/worker/jit_cache.h"
#include "runtimes/perf_map/worker/v8_name.h"

namespace wick {

Runtime perf_map_runtime() {
  return {.module = "[jit]",
          .watch = [](const ProcessId& process) -> std::shared_ptr<GeneratedCode> {
            return std::make_shared<JitProcess>(process);
          },
          .make_map_reader = []() -> std::unique_ptr<MapReader> { return std::make_unique<JitCache>(); },
          .parse_name = parse_v8_name};
}

}  // namespace wick
