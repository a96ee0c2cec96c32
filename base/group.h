// The host's user groups, by name.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace wick {

std::optional<gid_t> find_group(const std::string& name);

}  // namespace wick
