// The JSON of the control socket's replies. docs/control-socket.md describes it, and users' scripts read it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "daemon/config/config.h"
#include "daemon/diagnosis/finding.h"
#include "daemon/recorder/statistics.h"
#include "profile/store/stored_profile.h"

namespace wick {

nlohmann::json status_fields(const Config& config, std::chrono::nanoseconds uptime,
                             const Statistics& statistics, std::vector<Finding> findings);
nlohmann::json profile_fields(const StoredProfile& profile);
nlohmann::json list_fields(std::span<const StoredProfile> profiles);

}  // namespace wick
