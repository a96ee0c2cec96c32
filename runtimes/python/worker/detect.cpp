#include "runtimes/python/worker/detect.h"

#include <array>
#include <cstring>

#include "bpf/runtimes/python/versions.h"
#include "runtimes/exports.h"

namespace wick {

std::optional<wick_runtime_facts> detect_python(const ElfFile& file) {
  const uint64_t evaluator = find_export(file, "_PyEval_EvalFrameDefault");
  const std::optional<uint64_t> base = evaluator != 0 ? base_of_code(file, evaluator) : std::nullopt;
  if (!base) return std::nullopt;
  const uint64_t state = find_export(file, "_PyRuntime");
  const uint64_t version = find_export(file, "Py_Version");
  if (state == 0 || version == 0) return std::nullopt;
  std::array<__u64, WICK_PYTHON_RUNTIME_WORDS> runtime{};
  for (size_t i = 0; i < runtime.size(); ++i)
    runtime[i] = number_at<uint64_t>(file, state + i * sizeof(__u64));
  wick_python_layout layout{};
  if (!wick_make_python_layout(&layout, wick_minor_version(number_at<uint64_t>(file, version)),
                               runtime.data()))
    return std::nullopt;
  layout.interpreters = static_cast<__s64>(state + layout.interpreters - *base);
  wick_runtime_facts facts{.landmark = static_cast<__u32>(evaluator - *base)};
  static_assert(sizeof(layout) <= WICK_INTERPRETER_WORDS * sizeof(*facts.own));
  std::memcpy(facts.own, &layout, sizeof(layout));
  return facts;
}

}  // namespace wick
