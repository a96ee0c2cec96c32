// The label `pause`, on the stalls that a garbage collection or a safepoint caused.
//
// A thread at a safepoint does not show why it was stopped. The stalls of other threads do, and may be
// counted later. So this is judged from a whole profile, before any filter, and just before `parked`, which
// needs it.
#pragma once

#include "profile/profile.h"

namespace wick {

// Leaves the rows that have the label `parked` as they are. The profile's strings and label sets only grow.
void label_pauses(Profile& profile);

}  // namespace wick
