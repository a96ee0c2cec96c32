// Whether a recording without `wick.runs`, as Wick wrote them at first, is a whole run of a command.
#pragma once

#include <cstdint>
#include <optional>

#include "profile/profile.h"

namespace wick {

// As Metadata::runs, or nothing if the samples do not tell.
std::optional<uint32_t> guess_runs(const Profile& profile);

// Such a recording, of which the guess has not told. Another tool's profile is taken for a stretch of time.
inline bool may_be_run(const Metadata& metadata) { return !metadata.runs && !metadata.rates.empty(); }

}  // namespace wick
