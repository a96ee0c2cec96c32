// What the commands that talk to the daemon share: their plainest form, and the words for its replies.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "cli/common/command.h"

namespace wick {

// A command that runs once for each host, and whose only option is --json.
template <typename Run>
Command daemon_command(const char* name, const char* description, Run run, const Example& example) {
  const auto given = std::make_shared<DaemonArguments>();
  return {name, description, {json_option(given->json)}, parse_then(given, run), "", Hosts::kEach, {example}};
}

// Of a field in Unix nanoseconds.
std::string time_text(const nlohmann::json& nanoseconds);

// Such as "paused until 2026-01-02T15:04:05Z", from the fields that their replies have. Empty if
// there is neither a pause nor a boost.
std::string describe_mode(const nlohmann::json& fields);

// The present or the last trace, from the same fields. Empty if there has been none.
std::string describe_trace(const nlohmann::json& fields);

}  // namespace wick
