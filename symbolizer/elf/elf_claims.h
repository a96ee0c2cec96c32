// libelf and libdw allocate whatever a file's headers ask for, so what they ask for is checked first.
#pragma once

#include <cstdint>
#include <span>

#include "base/result.h"

struct Elf;

namespace wick {

// Deflate's best ratio. A .zdebug section that claims more is not counted here, and so must not be inflated.
constexpr uint64_t kDeflateMaxGrowth = 1032;

// Before libelf sees the file: it takes 200 bytes for each section, and a sparse file can have millions.
Result<> check_section_count(int fd);
Result<> check_section_count(std::span<const char> image);

// Fails if the compressed sections would grow far more than real ones do.
Result<> check_inflated_size(Elf* elf);

}  // namespace wick
