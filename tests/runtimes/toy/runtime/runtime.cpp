// The toy's side of runtimes/runtime.h.
#include "runtimes/runtime.h"

#include <algorithm>

#include "base/text.h"
#include "runtimes/exports.h"
#include "runtimes/thread_reader.h"
#include "tests/runtimes/toy/runtime/walk.h"

namespace wick {
namespace {

std::optional<wick_runtime_facts> detect(const ElfFile& file) {
  const uint64_t evaluator = find_export(file, "toy_eval");
  const std::optional<uint64_t> base = evaluator != 0 ? base_of_code(file, evaluator) : std::nullopt;
  if (!base) return std::nullopt;
  return wick_runtime_facts{.landmark = static_cast<__u32>(evaluator - *base),
                            .own = {find_export(file, "toy_top") - *base}};
}

// It has one thread.
void walk(ThreadReader& reader) {
  toy_frame frame{};
  toy_begin(&frame, reader.memory(), &reader.runtime().facts, reader.runtime().base);
  const auto describe = [&](void* room) { return toy_describe(&frame, reader.memory(), room); };
  if (reader.next_thread() == nullptr) return;
  while (reader.may_step() && toy_step(&frame, reader.memory(), reader.stack()))
    reader.append_frame(wick_mix(0, frame.name), frame.line, describe);
}

std::vector<SourceFrame> name(Bytes description, Bytes /*more*/, uint32_t line) {
  const std::string text = printable(std::string(description.begin(), std::ranges::find(description, 0)));
  return {{.function = text, .system_name = text, .file = "script.toy", .line = line}};
}

}  // namespace

Runtime toy_runtime() {
  return {.module = "[toy]",
          .is_named_like = [](std::string_view file) { return file == "toy"; },
          .detect = detect,
          .name = name,
          .loss = "toy_frames",
          .walk = walk};
}

}  // namespace wick
