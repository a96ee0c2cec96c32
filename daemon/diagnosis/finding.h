// The result of one check, as `wick doctor` and `wick status` show it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace wick {

enum class Level : uint8_t {
  kOk,
  kWarning,  // One feature is missing or reduced.
  kFailure,  // Nothing is recorded or kept.
};

struct HealthFinding {
  Level level = Level::kOk;
  std::string check;  // Such as "kernel" or "CAP_SYSLOG".
  std::string state;
  std::string effect;  // These two are empty if all is well.
  std::string fix;
};

inline bool has_failure(const std::vector<HealthFinding>& findings) {
  return std::ranges::count(findings, Level::kFailure, &HealthFinding::level) > 0;
}

const char* name_of(Level level);

// {level, check, state, effect, fix}
void to_json(nlohmann::json& fields, const HealthFinding& finding);
void from_json(const nlohmann::json& fields, HealthFinding& finding);

}  // namespace wick
