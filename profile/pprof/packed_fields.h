// The fields of a gzipped protobuf message, one at a time, for a message that is too large to hold unpacked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/result.h"

namespace wick {

// `field` is as in the message, with its key. Like protozero, this throws on what is not protobuf.
using VisitField = std::function<void(uint32_t number, std::string_view field)>;
Result<> each_packed_field(std::string_view packed, size_t longest_field, const VisitField& visit);

}  // namespace wick
