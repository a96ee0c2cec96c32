// What the handlers of the control socket share, and the JSON of their replies.
// docs/reference/control-socket.md describes it, and users' scripts read it.
#pragma once

#include "daemon/config/config.h"
#include "daemon/control/server.h"
#include "daemon/diagnosis/finding.h"
#include "daemon/recorder/statistics.h"
#include "profile/store/stored_profile.h"

namespace wick {

// A field in Unix nanoseconds. Throws as at() does.
inline WallTime time_field(const nlohmann::json& request, const char* name) {
  return WallTime(std::chrono::nanoseconds(request.at(name).get<int64_t>()));
}

nlohmann::json status_fields(const Config& config, std::chrono::nanoseconds uptime,
                             const Statistics& statistics, std::vector<HealthFinding> findings);
nlohmann::json profile_fields(const StoredProfile& profile);

}  // namespace wick
