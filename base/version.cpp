#include "base/version.h"

namespace wick {

std::string_view version() { return WICK_VERSION; }

}  // namespace wick
