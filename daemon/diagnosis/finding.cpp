#include "daemon/diagnosis/finding.h"

#include <nlohmann/json.hpp>

namespace wick {

const char* name_of(Level level) {
  if (level == Level::kOk) return "ok";
  return level == Level::kWarning ? "warning" : "failure";
}

void to_json(nlohmann::json& fields, const HealthFinding& finding) {
  fields = {{"level", name_of(finding.level)},
            {"check", finding.check},
            {"state", finding.state},
            {"effect", finding.effect},
            {"fix", finding.fix}};
}

void from_json(const nlohmann::json& fields, HealthFinding& finding) {
  finding = {Level::kFailure, fields.at("check"), fields.at("state"), fields.at("effect"), fields.at("fix")};
  for (const Level level : {Level::kOk, Level::kWarning}) {
    if (fields.at("level") == name_of(level)) finding.level = level;
  }
}

}  // namespace wick
