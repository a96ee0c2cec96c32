// A number that stands for the set of modules in the kernel.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick {

// `modules` is the text of /proc/modules. Only names and addresses count, as use counts change all the time.
uint64_t kernel_code_fingerprint(std::string_view modules);

// Of the running kernel.
uint64_t read_kernel_generation();

}  // namespace wick
