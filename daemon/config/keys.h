// The table of configuration keys. Parsing and its suggestions know keys only through this table.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "daemon/config/config.h"
#include "daemon/config/yaml_tree.h"

namespace wick {

struct ConfigKey {
  std::string_view name;  // "socket", or "SECTION.KEY".

  // Stores the value in its field. Errors come from fail_at_line().
  std::function<Result<>(const YamlNode& value, Config& config)> read;
};

const std::vector<ConfigKey>& config_key_table();

}  // namespace wick
