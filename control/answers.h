// The daemon's answers about stored profiles, as types.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "base/result.h"
#include "profile/store/stored_profile.h"

namespace wick {

// {name, start_ns, duration_ns, bytes}, and detail_seconds if it is there.
Result<StoredProfile> to_stored_profile(const nlohmann::json& fields);
Result<std::vector<StoredProfile>> to_stored_profiles(const nlohmann::json& list);

}  // namespace wick
