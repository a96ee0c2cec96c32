// gzip, in memory.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gzip(std::string_view bytes);

// For many small pieces: in a third of the time, and a little larger.
std::string gzip_quickly(std::string_view bytes);

// The contents of every member, joined. More than `limit` bytes is an error with the code EFBIG, and a member
// that ends early one with ENODATA.
Result<std::string> gunzip(std::string_view bytes, size_t limit);

// What a file of one member says it unpacks to, which may be a lie. The size itself if it is not gzip.
size_t unpacked_size(std::string_view bytes);

// The start of `bytes`, up to the first member that is cut short or damaged, as a crash leaves the last. Only
// unpacking to more than `limit` is an error.
Result<std::string_view> whole_members(std::string_view bytes, size_t limit);

// Like gunzip, but holds 64 KiB at a time. A piece is handed over before its member's checksum is known.
// Stops at the first failure of `take`. Without one it only checks the data.
using TakePiece = std::function<Result<>(std::string_view)>;
Result<> gunzip_in_pieces(std::string_view bytes, size_t limit, const TakePiece& take = {});

}  // namespace wick
