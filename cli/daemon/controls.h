// What the daemon is doing besides its usual sampling, as `wick status` and the commands that change it say.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace wick {

// Such as "paused until 2026-01-02T15:04:05Z", from the fields that their replies have. Empty if
// there is neither a pause nor a boost.
std::string describe_mode(const nlohmann::json& fields);

// The present or the last trace, from the same fields. Empty if there has been none.
std::string describe_trace(const nlohmann::json& fields);

}  // namespace wick
