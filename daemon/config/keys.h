// The table of configuration keys. Parsing and its suggestions know keys only through this table.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "daemon/config/config.h"
#include "daemon/config/yaml.h"

namespace wick {

// A value in the file, with the key and the line that its errors name.
struct Setting {
  std::string key;
  YAML::Mark mark;  // Of the key, or of an item in a list.
  const YAML::Node value;
};

struct ConfigKey {
  std::string_view name;  // "socket", or "SECTION.KEY".

  // Stores the value in its field. Errors come from fail_at().
  std::function<Result<>(const Setting& setting, Config& config)> read;
};

const std::vector<ConfigKey>& config_key_table();

}  // namespace wick
