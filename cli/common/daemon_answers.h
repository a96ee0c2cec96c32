// The daemon's answers about stored profiles, as types.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "base/result.h"
#include "cli/common/daemon_link.h"
#include "profile/store/sources.h"
#include "profile/store/stored_profile.h"

namespace wick {

// {name, start_ns, duration_ns, bytes}, and detail_seconds if it is there.
Result<StoredProfile> to_stored_profile(const nlohmann::json& fields);
Result<std::vector<StoredProfile>> to_stored_profiles(const nlohmann::json& list);

// Every stored profile, the oldest first.
Result<std::vector<StoredProfile>> list_stored(const DaemonLink& daemon);

// The windows that a stored profile holds.
Result<Sources> ask_sources(const DaemonLink& daemon, const StoredProfile& profile);

}  // namespace wick
