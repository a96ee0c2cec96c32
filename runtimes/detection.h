// The worker's side of bpf/runtimes/interpreter/detection.h.
#pragma once

#include <optional>
#include <string>

#include "bpf/runtimes/interpreter/detection.h"
#include "symbolizer/elf/elf_file.h"

struct wick_detection {
  const wick::ElfFile& file;
  uint64_t base = 0;  // The ELF address that file offset 0 would have in the evaluator's segment.
  wick_interpreter_facts facts{};
};

namespace wick {

std::optional<wick_runtime_facts> detect_interpreter(const ElfFile& file,
                                                     wick_verdict (*detect)(wick_detection*));

// For Runtime::detect.
template <wick_verdict (*kDetect)(wick_detection*)>
std::optional<wick_runtime_facts> detect_interpreter(const ElfFile& file) {
  return detect_interpreter(file, kDetect);
}

// Of WICK_VERSION, as in "3.8".
std::string version_text(uint32_t version);

}  // namespace wick
