// The name section of a WebAssembly module in another process's memory.
#pragma once

#include <cstdint>
#include <span>

#include "runtimes/process_memory.h"

namespace wick {

// Fills `name` with as much as fits, and returns how much that is. 0 if the function has none. It allocates
// nothing.
size_t read_wasm_name(const wick_process_memory& memory, uint64_t module, uint64_t size, uint32_t function,
                      std::span<char> name);

}  // namespace wick
