// The daemon's answers about stored profiles, as types.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/stored_profile.h"

namespace wick {

struct ControlReply;

// One request on a connection of its own.
Result<ControlReply> ask_daemon(const std::string& socket, nlohmann::json request);

// {name, start_ns, duration_ns, bytes}
Result<StoredProfile> to_stored_profile(const nlohmann::json& fields);
Result<std::vector<StoredProfile>> to_stored_profiles(const nlohmann::json& list);

}  // namespace wick
