// `wick record` forks, and the child is still Wick until it starts the command. Nobody wants that code shown.
#pragma once

#include <vector>

#include "profile/profile.h"

namespace wick {

// By label set: whether it is of such a child.
std::vector<bool> find_launchers(const Profile& profile);

}  // namespace wick
