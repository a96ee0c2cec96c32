// Sorts a profile's rows by who pays for them in resampling, and by kind. Rows are only ever folded into
// others of their owner and kind.
//
// An owner is a process. Where those are too many for the room, the light processes of the programs that have
// most become one owner for each program, and at last the light programs become one.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/transform/label_facts.h"

namespace wick {

enum class Role : uint8_t { kStall, kSample, kWait, kParked };

// An hour asleep says nothing about a millisecond of CPU.
struct RowKind {
  Role role = Role::kSample;
  size_t column = 0;  // The first with a value, `samples` being the last choice.
  bool has_time = false;
  UnixSecond snapshot;  // Of a level, which must not move into another one.
  auto operator<=>(const RowKind&) const = default;
};

struct RowsOfKind {
  RowKind kind;
  std::vector<uint32_t> rows;

  // One for the total, and one for the longest stall.
  [[nodiscard]] size_t least() const { return kind.role == Role::kStall && rows.size() > 1 ? 2 : 1; }
};

struct Owner {
  uint32_t program = 0;
  double weight = 0;  // Its amount in the default column.
  std::vector<RowsOfKind> kinds;

  [[nodiscard]] size_t least() const;
};

// In the order of their programs. Rows without any value are left out, as are those that are set apart.
std::vector<Owner> owners_of(const Profile& profile, std::span<const LabelFacts> facts,
                             const std::vector<bool>& is_apart, size_t room);

}  // namespace wick
