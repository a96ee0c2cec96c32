#include "runtimes/python/worker/detect.h"

#include <array>
#include <cstring>

#include "bpf/runtimes/python/versions.h"
#include "runtimes/exports.h"

namespace wick {
namespace {

uint64_t word_at(const ElfFile& file, uint64_t address) {
  return ByteReader(file.bytes_at(ElfAddress{address})).read<uint64_t>();
}

}  // namespace

std::optional<wick_runtime_facts> detect_python(const ElfFile& file) {
  const uint64_t evaluator = find_export(file, "_PyEval_EvalFrameDefault");
  const std::optional<uint64_t> base = evaluator != 0 ? base_of_code(file, evaluator) : std::nullopt;
  if (!base) return std::nullopt;
  const uint64_t state = find_export(file, "_PyRuntime");
  const uint64_t version = find_export(file, "Py_Version");
  if (state == 0 || version == 0) return std::nullopt;
  std::array<__u64, WICK_PYTHON_RUNTIME_WORDS> runtime{};
  for (size_t i = 0; i < runtime.size(); ++i) runtime[i] = word_at(file, state + i * sizeof(__u64));
  wick_python_layout layout{};
  if (!wick_make_python_layout(&layout, wick_minor_version(word_at(file, version)), runtime.data()))
    return std::nullopt;
  layout.interpreters = static_cast<__s64>(state + layout.interpreters - *base);
  wick_runtime_facts facts{.landmark = static_cast<__u32>(evaluator - *base)};
  static_assert(sizeof(layout) <= sizeof(facts.own));
  std::memcpy(facts.own, &layout, sizeof(layout));
  return facts;
}

}  // namespace wick
