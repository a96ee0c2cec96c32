// Reads a journal that a crash has cut short, or that the disk has damaged.
//
// One flipped bit in an update is corrected. An update with worse damage is left out, and the later ones are
// kept: the profile then has a gap, counts the loss `journal`, and shows "[damaged]" for the names that only
// the lost update had. Only the first update cannot be done without, since it has the columns and the start.
//
// Waits that were open last until the end of the profile. With a gap they are left out.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

struct RecoveredJournal {
  Profile profile;
  size_t corrected_bits = 0;
  size_t lost_stretches = 0;  // Not a last update that was cut short.
};

Result<RecoveredJournal> recover_journal(std::string_view bytes);

}  // namespace wick
