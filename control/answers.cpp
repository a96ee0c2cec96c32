#include "control/answers.h"

#include <nlohmann/json.hpp>

namespace wick {
namespace {

Failure unexpected_answer() {
  return fail("the daemon's answer does not describe a profile",
              "restart wickd, so that it is the same version as wick");
}

}  // namespace

Result<StoredProfile> to_stored_profile(const nlohmann::json& fields) {
  try {
    return StoredProfile{.name = fields.at("name"),
                         .start = WallTime(std::chrono::nanoseconds(fields.at("start_ns").get<int64_t>())),
                         .duration = std::chrono::nanoseconds(fields.at("duration_ns").get<int64_t>()),
                         .bytes = fields.at("bytes"),
                         .detail = std::chrono::seconds(fields.value("detail_seconds", 1))};
  } catch (const nlohmann::json::exception&) {
    return unexpected_answer();
  }
}

Result<std::vector<StoredProfile>> to_stored_profiles(const nlohmann::json& list) {
  if (!list.is_array()) return unexpected_answer();
  std::vector<StoredProfile> profiles;
  for (const nlohmann::json& fields : list) profiles.push_back(WICK_TRY(to_stored_profile(fields)));
  return profiles;
}

}  // namespace wick
