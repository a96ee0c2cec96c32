// Finds and corrects one flipped bit in a gzip member, which its checksum could only reject.
//
// The member's time field, which no reader needs, holds the XOR of the positions of all 1 bits that follow
// the header. A flipped bit changes that XOR by its own position.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace wick {

// How each member that Wick's gzip() makes begins.
inline constexpr std::string_view kMemberStart{"\x1f\x8b\x08\x00", 4};

std::string with_bit_check(std::string member);

// The member as it was if at most one bit has flipped. After other damage it is nothing, or still damaged.
std::optional<std::string> correct_bit(std::string_view member);

}  // namespace wick
