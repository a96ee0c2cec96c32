// What resampling and merging need to know of each label set: whose rows it is on, and whether they are
// events.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "profile/stalls.h"

namespace wick {

// The loss that counts stalls which are now only part of a sum. Parked ones are not counted.
inline constexpr std::string_view kFoldedStalls = "folded_stalls";

// The numbers count from 0, and are equal for sets that agree in that respect.
struct LabelFacts {
  uint32_t program = 0;  // The processes of one name in one unit and container.
  uint32_t process = 0;
  uint32_t thread_name = 0;  // Within its process.
  uint32_t thread = 0;
  uint32_t as_sum = 0;  // All labels but those of an event.
  bool is_parked = false;
  std::optional<StallLabels> stall;
};

// By label set.
std::vector<LabelFacts> label_facts(const Profile& profile);

// Whether a label describes one event, and so would be false on a sum.
bool is_event_label(std::string_view key);

inline bool is_stall(const Sample& row, std::span<const LabelFacts> facts) {
  return facts[row.labels].stall && row.has_time() && row.has_fine_time();
}

// Orders rows of stalls so that the first `count` are those to keep. Half of them are the longest. The rest
// are the longest of each stack that has none yet, and then the next longest. So a wait that is long and
// common does not hide all others.
void put_longest_first(const Profile& profile, std::span<const LabelFacts> facts, std::span<uint32_t> rows,
                       size_t count);

}  // namespace wick
