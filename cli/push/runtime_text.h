// Older windows hold the text that programs had put into the names of their generated code and scripts.
#pragma once

#include "profile/profile.h"

namespace wick {

// Gives those functions the names that they would get today.
void remove_runtime_text(Profile& window);

}  // namespace wick
