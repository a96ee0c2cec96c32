// A number that stands for the set of modules and BPF programs in the kernel.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "symbolizer/symbols/source_frame.h"

namespace wick {

// `modules` is the text of /proc/modules. Only names and addresses count, as use counts change all the time.
uint64_t kernel_code_fingerprint(std::string_view modules, std::span<const uint32_t> bpf_program_ids);

// Of the running kernel. Listing BPF programs needs CAP_SYS_ADMIN; without it, only modules count.
uint64_t read_kernel_generation();

// Whether a kernel address keeps this name in every generation: it is in the kernel's own text, or in a hook
// of Wick's. Every wait's stack has such a hook, so without that any program's BPF would cost a new reading
// of the symbols.
bool is_lasting(const Symbolized& named);

}  // namespace wick
