// The toy's side of runtimes/runtime.h.
#include "runtimes/runtime.h"

#include "base/text.h"
#include "runtimes/description.h"
#include "runtimes/detection.h"
#include "tests/runtimes/toy/runtime/walk.h"

namespace wick {
namespace {

std::vector<SourceFrame> name(Bytes description, Bytes /*more*/, uint32_t line) {
  const std::string text = printable(Description(description).bytes());
  return {{.function = text, .system_name = text, .file = "script.toy", .line = line}};
}

}  // namespace

Runtime toy_runtime() {
  return {.module = "[toy]",
          .is_named_like = [](std::string_view file) { return file == "toy"; },
          .detect = detect_interpreter<toy_detect>,
          .name = name,
          .loss = "toy_frames",
          .begin_script = toy_begin,
          .step_script = toy_step,
          .describe = toy_describe};
}

}  // namespace wick
