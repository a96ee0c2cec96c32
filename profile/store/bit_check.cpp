#include "profile/store/bit_check.h"

#include <endian.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace wick {
namespace {

constexpr size_t kTimeOffset = 4;
constexpr size_t kHeaderBytes = 10;

constexpr auto kPositionsInByte = [] {
  std::array<uint8_t, 256> table{};
  for (unsigned byte = 1; byte < table.size(); ++byte)
    table[byte] = table[byte & (byte - 1)] ^ std::countr_zero(byte);
  return table;
}();

uint32_t xor_of_positions(std::string_view member) {
  uint32_t sum = 0;
  for (size_t at = kHeaderBytes; at < member.size(); ++at) {
    const auto byte = static_cast<uint8_t>(member[at]);
    sum ^= kPositionsInByte[byte] ^ (std::popcount(byte) % 2 * at * 8);
  }
  return sum;
}

}  // namespace

std::string with_bit_check(std::string member) {
  const uint32_t check = htole32(xor_of_positions(member));
  std::memcpy(&member[kTimeOffset], &check, sizeof(check));
  return member;
}

std::optional<std::string> correct_bit(std::string_view member) {
  if (member.size() < kHeaderBytes) return std::nullopt;
  uint32_t check = 0;
  std::memcpy(&check, &member[kTimeOffset], sizeof(check));
  const uint32_t position = le32toh(check) ^ xor_of_positions(member);
  if (position / 8 >= member.size()) return std::nullopt;
  std::string corrected(member);
  corrected[position / 8] = static_cast<char>(corrected[position / 8] ^ 1 << position % 8);
  return corrected.replace(0, kMemberStart.size(), kMemberStart);
}

}  // namespace wick
