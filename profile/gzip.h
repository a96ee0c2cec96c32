// gzip, in memory.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gzip(std::string_view bytes);

// The contents of every member, joined. More than `limit` bytes is an error with the code EFBIG.
Result<std::string> gunzip(std::string_view bytes, size_t limit);

}  // namespace wick
