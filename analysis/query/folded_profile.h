// Folds the stacks of a profile.
#pragma once

#include "analysis/query/frame_level.h"
#include "profile/profile.h"

namespace wick {

// Stacks keep their ids, and Profile::folds says what each has lost. A location that loses only some of its
// inlined calls is copied, since another stack may keep them.
void fold_frames(Profile& profile, FrameLevel level);

}  // namespace wick
