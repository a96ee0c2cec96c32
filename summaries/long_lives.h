// What a long range shows of processes. A month can have millions, of which most ran for a moment.
#pragma once

#include "profile/profile.h"

namespace wick {

// The rows of sizes and exits of the processes that ran for a minute, were killed, or failed after a second.
// Sizes are joined to minutes, and the other exits added up by name. Each of those processes also has a row
// without values, whose stack is in its program and so has the build id.
Profile long_lives(const Profile& profile);

// The rows of `rss_growth` of the processes in `lives`, added up by minute.
Profile growth_of_lives(const Profile& profile, const Profile& lives);

}  // namespace wick
