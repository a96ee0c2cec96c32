// Reads one YAML document with yaml-cpp, and refuses what that library would silently misread or ignore.
//
// A node that comes from here is safe to walk: its depth and its size with aliases expanded are bounded, and
// the keys of each map are unique text.
#pragma once

#include <yaml-cpp/yaml.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"

namespace wick {

inline constexpr size_t kMaxYamlBytes = size_t{256} << 10;

// An error whose message starts with "LINE: ", ready for the file's name to go in front.
Failure fail_at(const YAML::Mark& mark, std::string_view message, std::string fix);

// Takes UTF-8, or UTF-16 with a byte order mark. Text without a document gives a null node. Errors come from
// fail_at().
Result<YAML::Node> parse_yaml(std::string_view bytes);

}  // namespace wick
