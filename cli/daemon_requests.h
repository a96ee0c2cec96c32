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

// Whether a request failed because its file was merged or deleted, and not because the socket is missing.
bool is_gone(const Error& error, const std::string& socket);

// {name, start_ns, duration_ns, bytes}, and detail_seconds if it is there.
Result<StoredProfile> to_stored_profile(const nlohmann::json& fields);
Result<std::vector<StoredProfile>> to_stored_profiles(const nlohmann::json& list);

}  // namespace wick
