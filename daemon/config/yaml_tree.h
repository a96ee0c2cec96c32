// One YAML document as a small tree that knows its lines.
//
// The tree is built from yaml-cpp's events, so that its depth and its size with aliases expanded are bounded
// as it grows. Keys are text, and unique in their map.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace wick {

inline constexpr size_t kMaxYamlBytes = size_t{256} << 10;

struct YamlNode {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  int line = 0;  // From 1. Of the key, for a value in a map.
  std::string key;
  std::string text;
  std::vector<YamlNode> children;
};

// An error whose message starts with "LINE: ", ready for the file's name to go in front.
Failure fail_at_line(int line, std::string_view message, std::string fix = {});

// Text without a document gives a null node. Errors come from fail_at_line().
Result<YamlNode> parse_yaml(std::string_view text);

}  // namespace wick
